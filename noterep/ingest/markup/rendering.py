"""From a tree of HTML elements to its text. The walk is XSLT, which runs in C and lets other threads work."""

import threading

from lxml import etree

from noterep.ingest.markup.layout import (
    BREAK,
    CELL,
    END,
    END_PREFORMATTED,
    ITEM,
    LINE,
    PARAGRAPH,
    PREFORMATTED,
    ROW,
    laid_out,
)
from noterep.ingest.markup.limits import TOO_DEEP, UnreadableDocument
from noterep.ingest.markup.styles import PROPERTIES, apply_styles

# The marks before and after the text of each element. Any other element is inline.
_AROUND = {
    "p|h1|h2|h3|h4|h5|h6|blockquote|hr": (PARAGRAPH, PARAGRAPH),
    "table|ul|ol|dl": (LINE, PARAGRAPH),
    "li/ul|li/ol|div|caption|section|article|header|footer|main|nav|aside": (LINE, LINE),
    "address|center|form|fieldset|legend|figure|figcaption|details|summary|body": (LINE, LINE),
    "pre|xmp|listing": (PARAGRAPH + PREFORMATTED, END_PREFORMATTED + PARAGRAPH),
    "textarea": (f" {PREFORMATTED}", f"{END_PREFORMATTED} "),
    "preformatted": (PREFORMATTED, END_PREFORMATTED),
    "inline-block|button": (" ", " "),
    "br": (BREAK, ""),
    "tr": (ROW, END),
    "td|th": ("", CELL),
    "li": (f"{ITEM}•{CELL}", END),
}
_UNSEEN = "del|title|script|style|template|xml|svg|iframe|noframes|noembed|datalist|audio|video|canvas"
_WRAPPERS = "".join(
    f'<template match="{tags}"><text>{before}</text><apply-templates/><text>{after}</text></template>'
    for tags, (before, after) in _AROUND.items()
)
# No pattern may have a predicate, for which libxslt counts the siblings each time. Without the ^, 10³ would be 103.
_STYLESHEET = f"""
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <output method="text" encoding="utf-8"/>
  {_WRAPPERS}
  <template match="{_UNSEEN}"/>
  <template match="sup"><if test="number(text()) = number(text())">^</if><apply-templates/></template>
  <template match="ol/li">{ITEM}<value-of select="@value"/>.{CELL}<apply-templates/>{END}</template>
  <template match="dt">
    <choose>
      <when test="following-sibling::*[1]/self::dd">{ROW}<apply-templates/>{CELL}</when>
      <otherwise>{LINE}<apply-templates/>{LINE}</otherwise>
    </choose>
  </template>
  <template match="dd">
    <choose>
      <when test="preceding-sibling::*[1]/self::dt"><apply-templates/>{END}</when>
      <otherwise>{LINE}<apply-templates/>{LINE}</otherwise>
    </choose>
  </template>
  <template match="input">
    <variable name="type" select="translate(@type, 'ABCDEHIKNORTX', 'abcdehiknortx')"/>
    <choose>
      <when test="($type = 'checkbox' or $type = 'radio') and @checked"> [x] </when>
      <when test="$type = 'checkbox' or $type = 'radio'"> [ ] </when>
      <when test="$type != 'hidden'"><value-of select="concat(' ', @value, ' ')"/></when>
    </choose>
  </template>
  <template match="select">
    <variable name="chosen" select=".//option[@selected]"/>
    <for-each select="$chosen | (.//option)[1][not($chosen)]"><value-of select="concat(' ', ., ' ')"/></for-each>
  </template>
</stylesheet>
"""


class _Compiled(threading.local):
    """What lxml compiles, once for each thread, since threads that share it take turns."""

    def __init__(self) -> None:
        self.hidden = etree.XPath("descendant::*/@hidden", regexp=False)
        self.to_marked = etree.XSLT(
            etree.XML(_STYLESHEET), regexp=False, access_control=etree.XSLTAccessControl.DENY_ALL
        )
        self.inline_styles = etree.XPath("descendant-or-self::*/@style", smart_strings=False, regexp=False)


_compiled = _Compiled()


def rendered(root: etree._Element, source: bytes | None = None) -> str:
    """Gives the text that a browser would show of an element, which it changes on the way.

    With the `source` that it was parsed from, the tree is not searched for attributes that cannot be in it.
    """
    words = source and source.lower()
    if not words or any(name.encode() in words for name in PROPERTIES):
        apply_styles(root, _compiled.inline_styles(root))
    if not words or b"hidden" in words:
        for attribute in _compiled.hidden(root):
            attribute.getparent().tag = "del"
    for numbered in root.iter("ol"):
        _number(numbered)
    try:
        return laid_out(str(_compiled.to_marked(root)))
    except etree.XSLTApplyError:
        raise UnreadableDocument(TOO_DEEP) from None


def _number(numbered: etree._Element) -> None:
    start = numbered.get("start", "")[:9]
    for number, item in enumerate(numbered.iterchildren("li"), int(start) if start.isdecimal() else 1):
        if not item.get("value"):
            item.set("value", str(number))
