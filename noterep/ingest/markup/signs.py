"""The signs that tell markup from a plain note. Python and Arrow read these patterns alike."""

import re

SPACE = " \t\r\n\ufeff"
RTF, PDF = "{\\rtf", "%PDF-"
_IN_BASE64 = r"(?:data:[a-z/]+;base64,)?(?:JVBERi0|e1xydGY)"  # the same two
OPENING = rf"^[{SPACE}]*(?:\{{\\rtf|%PDF-\d|{_IN_BASE64})"

_CDA = r"(?:[a-z0-9]{1,20}:)?ClinicalDocument[ \t\r\n>]"
_ATTRIBUTES = r"(?:[ \t\r\n]+[a-z][a-z:-]*=[^<>]*|[ \t\r\n]*/?)>"
_BLOCKS = "p|div|h[1-6]|table|t[rdh]|[uod]l|li|pre|blockquote|body|html"
_INLINE = "span|font|[abisu]|strong|em|del|ins|strike|su[bp]"
# Most names count only in an end tag, since a plain note may have <HR> or <LI> as a placeholder.
_HTML = rf"(?:br|p|div|[uo]l|html|body){_ATTRIBUTES}|/(?:{_BLOCKS}|{_INLINE}|br)>|!doctype html"
TAG = f"<(?i:{_HTML}|{_CDA})"

opening = re.compile(OPENING).match
find_html = re.compile(f"<(?i:{_HTML})").search
find_cda = re.compile(f"<(?i:{_CDA})").search
# Text without these has its layout in its own line breaks, and only some words in bold or struck out.
find_layout = re.compile(rf"(?i)</?(?:{_BLOCKS}|br|span)[\s/>]").search

_WORD_JOINER = "\u2060"  # has no width


def unmistakable(text: str) -> str:
    """Puts an invisible character into any markup that a text quotes, so that no later step reads it as markup."""
    if "<" in text:
        text = re.sub(f"<(?={TAG[1:]})", f"<{_WORD_JOINER}", text)
    return _WORD_JOINER + text if opening(text) else text
