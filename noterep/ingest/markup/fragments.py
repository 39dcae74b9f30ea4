"""Tells a page of HTML from a plain note that has some tags in it, whose lines and placeholders are meant."""

import re
from collections.abc import Iterator
from itertools import accumulate

from noterep.ingest.markup import signs
from noterep.ingest.markup.html import html_text
from noterep.ingest.markup.layout import CELL, LINE, preformatted
from noterep.ingest.markup.limits import refuse_if_too_many_tags

_is_block = re.compile(f"{signs.BLOCKS}|style|script").fullmatch
_is_inline = re.compile(
    rf"{signs.INLINE}|small|big|mark|code|tt|label|center|select|textarea|[ow]:\w+"
).fullmatch
_OF_A_PAGE = ("head", "body", "meta", "link", "section", "article", "main", "header", "form")
_EMPTY = ("hr", "img", "input", "meta", "link", "wbr")
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<[!?](?:doctype|xml)[^<>]*+>"
    r"|<(?P<end>/?)(?P<name>[a-z][\w:]*+)(?P<attributes>\s++(?:hidden\b|[\w:-]++\s*+=)[^<>]*+)?\s*+/?>",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_SENTENCE = re.compile(r"<s(?: [^<>]*+)?>((?:[^<]++|<(?!/?s[ >]))*+)</s>", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,30};)")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\r?\n)?")


def untyped_text(note: str) -> str:
    """Gives the text of a note that has a sign of HTML, though nothing says that it is HTML."""
    if _is_page(note):
        return html_text(note)
    lead, bracket, rest = note.partition("<")
    if _is_one_block(bracket + rest):  # as under a header line, which needs no look at each tag
        return html_text(_as_typed(lead) + bracket + rest)
    return _mixed_text(note)


def _is_one_block(html: str) -> bool:
    """Tells whether a text is one block element from its first character to its last."""
    first = _TAG.match(html)
    if not (first and not first["end"] and (name := first["name"]) and name != "html" and _is_block(name)):
        return False
    depths = list(accumulate([-1 if end else 1 for end in re.findall(rf"<(/?){name}[\s>]", html)]))
    return html.rstrip().endswith(f"</{name}>") and depths[-1] == 0 and 0 not in depths[:-1]


def _mixed_text(note: str) -> str:
    """Reads a note's tags one by one, and keeps the text outside its blocks as it was typed."""
    refuse_if_too_many_tags(note)
    lined = _with_sentences_as_lines(note)
    tags = list(_html_tags(lined))
    if not any(tag["name"] for tag in tags) and not signs.find_entity(lined):
        return lined
    return html_text("".join(_as_html(lined, tags)))


def _is_page(note: str) -> bool:
    """Tells whether a note opens with a block, and is more than a heading above plain lines or a placeholder."""
    if not (first := signs.first_tag(note)):
        return False
    name = first[1].lower()
    if name == "html" or "<!doctype html" in first[0].lower():
        return True
    if not (_is_block(name) or name in _OF_A_PAGE):
        return False
    if re.compile(f"(?i)</{name}>").search(note):
        return note.rstrip().endswith(">")
    return first[1].islower() or not re.match(r">\s", note[first.end() : first.end() + 2])


def _with_sentences_as_lines(note: str) -> str:
    """Gives each sentence a line, where <s> marks sentences, as in a corpus: it then holds most of the note."""
    parts = _SENTENCE.split(note)
    inside, outside = (len("".join(parts[start::2]).strip()) for start in (1, 0))
    if inside <= outside or (outside and len(parts) < 5) or signs.find_html("".join(parts)):
        return note
    if _labels([*_TAG.finditer(note)]):
        return note
    parts[2::2] = [
        part if part.lstrip(" \r").startswith("\n") else "\n" + part.lstrip() for part in parts[2::2]
    ]
    return "".join(parts).strip()


def _labels(tags: list[re.Match[str]]) -> set[str]:
    """Gives the names that head the parts of a SOAP note, if it is one. HTML has no <o>."""
    return set("soap") if any(tag[0] in ("<O>", "<o>") for tag in tags) else set()


def _html_tags(note: str) -> Iterator[re.Match[str]]:
    """Finds the tags that are HTML's. Others, such as <AST>, or <P> for the pulse, are words of the note."""
    tags = list(_TAG.finditer(note))
    labels, closed, opened = _labels(tags), _last_ends(tags), set()
    for tag in tags:
        name = (tag["name"] or "").lower()
        is_closed = closed.get(name, -1) > tag.start()
        if not name or name == "br":
            is_html = True
        elif name in labels:
            is_html = False
        elif tag["end"]:
            is_html = name in opened
        elif _is_inline(name):
            is_html = is_closed or (bool(tag["attributes"]) and name in ("span", "font"))
        elif _is_block(name) or name in _EMPTY:
            follows_a_word = bool(note[tag.start() - 1 : tag.start()].strip())
            is_html = is_closed or bool(tag["attributes"]) or tag["name"].islower() or follows_a_word
        else:
            is_html = name == "body" and bool(tag["attributes"])
        if is_html:
            opened.add(name)
            yield tag


def _last_ends(tags: list[re.Match[str]]) -> dict[str, int]:
    return {tag["name"].lower(): tag.start() for tag in tags if tag["end"]}


def _as_html(note: str, tags: list[re.Match[str]]) -> Iterator[str]:
    """Leaves each whole block as the HTML that it is, and marks the text outside them as meant."""
    closed, position, block, depth = _last_ends(tags), 0, "", 0
    for tag in tags:
        name, before = (tag["name"] or "").lower(), note[position : tag.start()]
        yield before if block else _as_typed(before)
        yield LINE * (name == "html") + tag[0]
        position = tag.end()
        if not block and _is_block(name) and not tag["end"] and closed.get(name, -1) > tag.start():
            block, depth = name, 1
        elif block and name == block:
            depth += -1 if tag["end"] else 1
            block = block if depth and closed[name] > tag.start() else ""
        if not block and (name == "br" or _is_block(name)) and (rest := _REST_OF_LINE.match(note, position)):
            position = rest.end()  # the tag has ended this line
    yield _as_typed(note[position:])


def _as_typed(text: str) -> str:
    escaped = _BARE_AMPERSAND.sub("&amp;", text).replace("<", "&lt;")
    return preformatted(re.sub("&#(?:10|[xX]0?[aA]);", "\n", escaped).replace("\t", CELL))
