"""The narrative of an HL7 CDA document, such as a C-CDA, without its header and coded entries."""

import re
import zlib
from collections.abc import Callable, Iterator
from html.entities import name2codepoint
from itertools import islice
from typing import Any

from lxml import etree

from noterep.ingest.iso_times import last_of, latest_reading
from noterep.ingest.markup.decoding import from_base64
from noterep.ingest.markup.limits import MOST_BYTES, UnreadableDocument, refuse_if_too_many_tags
from noterep.ingest.markup.rendering import rendered
from noterep.ingest.markup.signs import SPACE, unmistakable

BodyReader = Callable[[bytes, str, str | None], str | None]

_SECTIONS = "{*}component/{*}section"
_HTML_TAGS = {"paragraph": "p", "list": "ul", "item": "li", "footnote": "inline-block"}
_PARSING: dict[str, Any] = {
    "encoding": "utf-8",
    "huge_tree": True,
    "no_network": True,
    "load_dtd": False,
    "resolve_entities": False,
    "remove_comments": True,
    "remove_pis": True,
    "recover": True,  # from a prefix such as xsi that is not declared; anything worse is fatal
}
_HEADER_STEP = 1 << 14  # bytes
_TIME = re.compile(r"(\d{4})-?(\d\d)?-?(\d\d)?(?:T?(\d\d):?(\d\d)?:?(\d\d)?[.\d]*(Z|[+-]\d\d:?(?:\d\d)?)?)?")
_WINDOW_BITS = {"DF": -zlib.MAX_WBITS, "ZL": zlib.MAX_WBITS, "GZ": 16 + zlib.MAX_WBITS}


def cda_text(xml: str, read_body: BodyReader) -> str:
    """Gives each section's title and narrative. `read_body` reads a document that stands in their place."""
    texts: list[str | None] = []
    for document in islice(_parsed(xml).iter("{*}ClinicalDocument"), 1):  # it may come in an envelope
        for body in document.iterfind("{*}component/{*}structuredBody"):
            texts += _sections(body)
        for text in document.iterfind("{*}component/{*}nonXMLBody/{*}text"):
            texts.append(_embedded(text, read_body))
    return unmistakable("\n\n".join(filter(None, texts)))


def _parsed(xml: str) -> etree._Element:
    refuse_if_too_many_tags(xml)
    if "<!ENTITY" in xml:
        raise UnreadableDocument("its C-CDA declares entities")
    parser = etree.XMLParser(**_PARSING)
    root = etree.fromstring(_numbered_entities(xml).encode(), parser)
    if root is None or parser.error_log.filter_from_fatals():
        raise UnreadableDocument("its C-CDA is not well-formed XML")
    return root


def _numbered_entities(xml: str) -> str:
    return re.sub(r"&(\w{2,8});", _numbered, xml.lstrip(SPACE))


def _numbered(entity: re.Match[str]) -> str:
    """Writes an entity of HTML as XML does, since narratives are often pasted from HTML."""
    return f"&#{name2codepoint[entity[1]]};" if entity[1] in name2codepoint else entity[0]


def _sections(body: etree._Element) -> Iterator[str]:
    """Gives each section's text under its title, so that one such as Family history is known for what it is."""
    waiting = body.findall(_SECTIONS)[::-1]
    while waiting:
        section = waiting.pop()
        waiting += (inner := section.findall(_SECTIONS))[::-1]
        title = " ".join(" ".join(map(_narrative, section.iterfind("{*}title"))).split()).rstrip(": ")
        narrative = "\n\n".join(map(_narrative, section.iterfind("{*}text")))
        if narrative or inner:
            yield f"{title}:\n{narrative}".rstrip() if title else narrative


def _narrative(text: etree._Element) -> str:
    for element in list(text.iter(etree.Element)):
        name, styles = re.split("[}:]", element.tag)[-1], element.get("styleCode", "").lower().split()
        if element is text:
            element.tag = "div"
        elif element.get("revised") == "delete" or name in ("s", "strike"):
            element.tag = "del"
        elif name.isascii() and name.isalpha():
            element.tag = "ol" if element.get("listType") == "ordered" else _HTML_TAGS.get(name, name)
        if "xpre" in styles or "pre" in styles:
            element.set("style", "white-space: pre")
    return rendered(text)


def _embedded(text: etree._Element, read_body: BodyReader) -> str | None:
    """Reads the document that a `nonXMLBody` holds. One that it only refers to has no text here."""
    written = (text.text or "") + "".join(child.tail or "" for child in text)
    content_type = text.get("mediaType", "text/plain")
    if not written.strip():
        return None
    if text.get("representation") != "B64":
        return read_body(written.strip().encode(), content_type, "utf-8")
    data = from_base64(written)
    if compression := text.get("compression"):
        try:
            unzipper = zlib.decompressobj(_WINDOW_BITS[compression])
            data = unzipper.decompress(data, MOST_BYTES + 1)
        except (KeyError, zlib.error):
            raise UnreadableDocument("its C-CDA's body cannot be unzipped") from None
        if not unzipper.eof:
            raise UnreadableDocument("its C-CDA's body is cut short or too large")
    return read_body(data, content_type, text.get("charset"))


def signing_time(xml: str) -> str | None:
    """Gives the time of the last signature in a document's header, in ISO 8601. Its body is not parsed."""
    refuse_if_too_many_tags(xml)
    parser = etree.XMLPullParser(["start"], tag=("{*}ClinicalDocument", "{*}component"), **_PARSING)
    data, elements = _numbered_entities(xml).encode(), list[etree._Element]()
    for start in range(0, len(data) if "<!ENTITY" not in xml else 0, _HEADER_STEP):
        parser.feed(data[start : start + _HEADER_STEP])
        elements += (element for _, element in parser.read_events())
        if elements and elements[-1].tag.endswith("component") and elements[-1].getparent() in elements:
            break
    documents = [element for element in elements if element.tag.endswith("ClinicalDocument")]
    values = (
        element.get("value", "")
        for document in documents[:1]
        for signer in document.iterchildren("{*}legalAuthenticator", "{*}authenticator")
        for time in signer.iterchildren("{*}time")
        for element in time.iter(etree.Element)
    )
    return last_of(map(_in_iso, values))


def _in_iso(value: str) -> str | None:
    """Writes a time of HL7's as ISO 8601 does. What is only given to the month or the hour is its end."""
    if not (found := _TIME.match(value.strip())) or found[1] <= "1900":  # a placeholder for no time
        return None
    year, month, day, hour, minute, second, offset = found.groups()
    date = latest_reading("-".join(filter(None, (year, month, day))))
    return f"{date}T{hour}:{minute or 59}:{second or '00'}{offset or ''}" if hour else date
