"""The CSS that decides whether text is seen, and where its lines break."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lxml import etree

Style = dict[str, str]

PROPERTIES = ("display", "visibility", "mso-hide", "white-space", "text-decoration")
_OF_A_FLEX_BOX = ("flex-direction", "flex-flow")  # which count only beside `display`
_DECLARATION = re.compile(rf"(?<![\w-])({'|'.join(PROPERTIES + _OF_A_FLEX_BOX)})(?:-line)?\s*:([^;!]*)(!?)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # which lxml reads, but will not write
_FOR_SCREENS = re.compile(r"@media\s+(?:only\s+)?(?:screen|all)[\sa-z,]*")
_TAG_FOR_DISPLAY = {
    "block": "div",
    "inline": "span",
    "inline-block": "inline-block",
    "table-row": "tr",
    "table-cell": "td",
}
_PLAIN_TAGS = {
    "div",
    "span",
    "p",
    "label",
    "b",
    "strong",
    "font",
}  # which do nothing that `display` cannot undo
_MOST_RULES = 50  # for one selector, so that time stays linear
_UNSEEN_TAGS = {"del", "style", "script", "head", "title"}


def apply_styles(root: etree._Element, inline_styles: Iterable[str]) -> None:
    """Gives each element the tag that does what its style does: hide it, keep its line breaks, or make it a block."""
    sheet = _Sheet(root)
    inline = {written: style for written in set(inline_styles) if (style := _declared(written))}
    if not sheet.rules and not inline:
        return
    styled = [
        (element, style)
        for element in root.iter(etree.Element)
        if (style := sheet.style_of(element) | inline.get(element.get("style"), {}))
    ]
    for element, style in styled:
        if element.tag not in _UNSEEN_TAGS:
            _restyle(element, style)


class _Sheet:
    """A page's rules whose selectors are a tag, class or id, alone or inside others."""

    def __init__(self, root: etree._Element) -> None:
        self.rules: dict[str, list[tuple[frozenset[str], Style]]] = {}
        for sheet in root.iter("style"):
            if sheet.text and sheet.get("media", "").lower() != "print":
                for selector, style in _rules(sheet.text):
                    *outer, own = selector.split() or [""]
                    self.rules.setdefault(own, []).append((frozenset(outer), style))
        self._outer = {name for rules in self.rules.values() for outer, _ in rules for name in outer}
        self._inside: dict[etree._Element, frozenset[str]] = {}

    def style_of(self, element: etree._Element) -> Style:
        """Gives what the rules say of an element. Its parent must have been asked for first."""
        style: Style = {}
        if not self.rules:
            return style
        selectors, around = _selectors_of(element), frozenset[str]()
        if self._outer:
            around = self._inside.get(element.getparent(), around)
            own = self._outer.intersection(selectors)
            self._inside[element] = around | own if own and len(around) < _MOST_RULES else around
        for selector in selectors:
            for outer, declared in self.rules.get(selector, [])[-_MOST_RULES:]:
                if outer <= around:
                    style |= declared
        return style


def _selectors_of(element: etree._Element) -> list[str]:
    """Lists the simple selectors that match an element, from the weakest to the strongest."""
    names = [f".{name}" for name in element.get("class", "").split()]
    if identifier := element.get("id"):
        names.append(f"#{identifier}")
    return [element.tag, *(prefix + name.lower() for name in names for prefix in ("", element.tag))]


def _restyle(element: etree._Element, style: Style) -> None:
    def value(name: str) -> str:
        return style.get(f"{name}!") or style.get(name, "")

    # A page that is hidden as a whole waits for a script to show it.
    if element.tag not in ("html", "body") and (
        value("display") == "none"
        or value("visibility") in ("hidden", "collapse")
        or value("mso-hide") == "all"
        or "line-through" in value("text-decoration")
    ):
        element.tag = "del"
        return
    if element.tag in _PLAIN_TAGS and (element.tag, value("display")) != ("p", "block"):
        element.tag = _TAG_FOR_DISPLAY.get(value("display"), element.tag)
    is_column = "column" in value("flex-direction") + value("flex-flow")
    if element.tag == "div" and value("display") == "flex" and not is_column:
        element.tag = "tr"
        for child in element.iterchildren(*_PLAIN_TAGS):
            child.tag = "td"
    if value("white-space").startswith(("pre", "break-spaces")) and not any(
        True for _ in element.iterancestors("preformatted")
    ):
        inner = element.makeelement("preformatted")
        inner.text, element.text = _NOT_XML.sub(" ", element.text or ""), None
        inner.extend(element)
        element.append(inner)


@lru_cache(1024)
def _declared(declarations: str) -> Style:
    """Reads the properties that matter here. One that is `!important` has a `!` after its name."""
    return {name + mark: value.strip() for name, value, mark in _DECLARATION.findall(declarations.lower())}


@lru_cache(16)
def _rules(sheet: str) -> list[tuple[str, Style]]:
    """Lists the rules of a style sheet that hold on any screen, each with one selector."""
    rules, preludes, before = [], list[str](), ""
    for piece in re.split(r"([{}])", _COMMENT.sub("", sheet).lower()):
        if piece == "{":
            prelude = before.rpartition(";")[2].strip()
            is_nested = bool(preludes) and preludes[-1] != "@screen"
            preludes.append("" if is_nested else "@screen" if _FOR_SCREENS.fullmatch(prelude) else prelude)
        elif piece == "}" and preludes:
            selectors, style = preludes.pop().split(","), _declared(before)
            rules += [(selector.strip(), style) for selector in selectors if style]
        before = piece
    return rules
