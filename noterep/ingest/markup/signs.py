"""The signs that a note may be markup. Python and Arrow read these patterns alike."""

import re

SPACE = " \t\r\n\ufeff"
RTF, PDF = "{\\rtf", "%PDF-"
_DATA_URL = r"data:[\w/+.;= -]{0,99};base64,"
OPENING = rf"^[{SPACE}]*(?:\{{\\rtf|%PDF-\d|JVBERi0|e1xydGY|{_DATA_URL})"  # the same two, also in base64
# A tag in base64, after any byte order mark. A long word can look the same.
ENCODED_TAG = rf"^[{SPACE}]*(?:(?:77u/)?P[C-H]|//48A)[A-Za-z0-9+/]{{10}}[A-Za-z0-9+/\r\n]*=?=?[{SPACE}]*$"

_CDA = r"(?:[a-z0-9]{1,20}:)?ClinicalDocument[ \t\r\n>]"
_ATTRIBUTES = r"(?:[ \t\r\n]+[a-z][a-z:-]*=[^<>]*|[ \t\r\n]*/?)>"
BLOCKS = "p|div|h[1-6]|table|t[rdh]|[uod]l|li|d[dt]|pre|blockquote|html"
INLINE = "span|font|[abisu]|strong|em|del|ins|strike|su[bp]"
# Most names count only in an end tag, since a plain note may have <HR> or <LI> as a placeholder.
_HTML = rf"(?:br|p|div|[uo]l|html|body){_ATTRIBUTES}|/(?:{BLOCKS}|{INLINE}|body|br)>|!doctype html"
TAG = f"<(?i:{_HTML}|{_CDA})"
# Not &amp;, &lt; and &gt;, which part no words.
ENTITY = r"&(?:nbsp|e[mn]sp|thinsp|shy|quot|apos|[lr][sd]quo|[mn]dash|bull|deg|[lg]e|#\d{1,5}|#[xX][0-9a-fA-F]{1,4});"

opening = re.compile(OPENING).match
encoded_tag = re.compile(ENCODED_TAG).match
find_html = re.compile(f"<(?i:{_HTML})").search
find_cda = re.compile(f"<(?i:{_CDA})").search
find_entity = re.compile(ENTITY).search

_PROLOGUE = rf"[{SPACE}]+|<!--.*?-->|<\?[^>]*+>|<!(?i:doctype)[^>\[]*+(?:\[[^\]]*+\]\s*+)?>"
first_tag = re.compile(rf"(?>{_PROLOGUE})*+<([\w:]+)", re.DOTALL).match  # past declarations and comments

_WORD_JOINER = "\u2060"  # has no width


def unmistakable(text: str) -> str:
    """Puts an invisible character into any markup that a text quotes, so that no later step reads it as markup."""
    for sign in (TAG, ENTITY):
        if sign[0] in text:
            text = re.sub(f"{sign[0]}(?={sign[1:]})", sign[0] + _WORD_JOINER, text)
    return _WORD_JOINER + text if opening(text) else text
