"""The text of a note that is written in HTML."""

import re
from html import escape

from noterep.ingest.markup.limits import TOO_DEEP, UnreadableDocument, refuse_if_too_many_tags

_ALWAYS_TAGS = (
    "span|div|p|t[drh]|br|font|table|li|[uod]l|h[1-6r]|input|option|select|textarea|img|script|style"
)
_WELL_FORMED = r"[\w:.-]++(?:\s*+/?>|\s++(?:hidden\b|[\w:.-]++\s*+=)[^<>]*+>)"
# What libxml2 reads otherwise than a note's reader would.
_MISREAD = re.compile(
    rf"""<(?!(?-i:span\ |/span>|/?div[\ >])|/(?:span|div|p|td)>|(?:{_ALWAYS_TAGS})[\s/>])(?:
        (?P<struck>/?)(?:s|strike)(?=>|\s++[\w-]++=)  # it ends these at the first paragraph inside
        |(?P<page_end>/(?:body|html)\s*+>)  # it drops what follows
        |(?P<line_end>/br\s*+>)
        |!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)
        |(?=[a-z])(?!{_WELL_FORMED}|(?:html|body|meta|link|details)\s)  # as in K<normal
        |(?=[!?](?!--)[^<>]*+(?:<|\Z))
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)


def html_text(html: str) -> str:
    """Gives the text that a browser shows of a page or a fragment. Past a limit it raises `UnreadableDocument`."""
    from lxml import etree

    from noterep.ingest.markup.rendering import rendered

    refuse_if_too_many_tags(html)
    # Without `huge_tree`, a picture of 10 MB or 256 unclosed <font> tags would end the page.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, no_network=True, remove_comments=True, collect_ids=False
    )
    source = _MISREAD.sub(_mended, html).replace("\0", "").encode()
    root = etree.fromstring(source, parser)
    if root is None:
        return ""
    if parser.error_log.filter_from_fatals():
        raise UnreadableDocument(TOO_DEEP)
    return rendered(root, source)


def _mended(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "struck":
            return f"<{found['struck']}del"
        case "page_end" | "line_end":
            return "<br>"
        case "literal":
            return escape(found["literal"], quote=False)
    return "&lt;"
