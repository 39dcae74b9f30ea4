"""The text of a note that is written in RTF.

The libraries that strip RTF keep struck-out and hidden text and break a row at each paragraph, so this reads it itself.
"""

import re
from copy import copy
from dataclasses import dataclass

from noterep.ingest.markup.layout import BREAK, CELL, END, KEPT_SPACE, LINE, ROW, laid_out, preformatted
from noterep.ingest.markup.limits import MOST_DEPTH, MOST_NESTED_BLOCKS, TOO_DEEP, UnreadableDocument
from noterep.ingest.markup.symbols import symbols_of

_TOKEN = re.compile(
    r"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?[0-9]{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})|\\(?P<sign>.)"
    r"|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)|[\r\n]+|\\",
    re.DOTALL,
)
_CHARACTERS = {
    **dict.fromkeys(["par", "line", "sect", "page", "column", "\n", "\r"], BREAK),
    **dict.fromkeys(["tab", "emspace", "enspace", "qmspace", "~"], KEPT_SPACE),
    **{"lquote": "\u2018", "rquote": "\u2019", "ldblquote": "\u201c", "rdblquote": "\u201d"},
    **{"endash": "\u2013", "emdash": "\u2014", "bullet": "•", "_": "-"},
}
# Groups that are no part of the text, though no `\*` says so. A header or footer would cut into a sentence.
_UNSEEN = re.compile(
    "colortbl|stylesheet|info|list(?:override)?table|revtbl|filetbl|(?:header|footer)[lrf]?|pict|nonshppict|objdata"
    "|sp|shprslt|nonesttables|pn|pntxt[ab]|annotation|xe|tc|a?ftn(?:sepc?|cn)"
)
_SEEN_DESPITE_STAR = {"shpinst", "nesttableprops", "fldinst", "formfield", "footnote", "fonttbl", "cs"}
_HIDING = {"strike": "struck", "striked": "struck", "deleted": "deleted", "v": "hidden"}
_CODE_PAGES = {"ansi": "cp1252", "mac": "mac_roman", "pc": "cp437", "pca": "cp850"}
_CHARSETS = {77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_CHARSETS |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850}
_DEFAULT_RESULT = 25  # of a check box that nobody has touched
_ODD_CODECS = {0: "cp1252", 10000: "mac_roman", 65001: "utf-8"}


@dataclass
class _Font:
    name: str = ""
    codec: str | None = None


@dataclass
class _Group:
    """What holds from a `{` to its `}`."""

    out: list[str]
    is_skipped: bool = False
    in_font_table: bool = False
    hidden_by: frozenset[str] = frozenset()
    is_raised: bool = False
    font: int | None = None
    stand_ins: int = 1  # how many characters follow a `\u`, for readers that know no Unicode
    table_depth: int = 0


def rtf_text(rtf: str) -> str:
    """Gives the text that a word processor shows. Bytes that are not yet decoded come as `surrogateescape` has them."""
    return laid_out(_Reader().marked(rtf))


class _Reader:
    def __init__(self) -> None:
        self.body: list[str] = []
        self.asides: list[str] = []  # footnotes and text boxes, which follow the body
        self.group, self.outer = _Group(self.body), list[_Group]()
        self.codec, self.fonts, self.default_font = "cp1252", dict[int | None, _Font](), 0
        self.undecoded = bytearray()  # since a character may take several escapes
        self.to_skip = self.open_rows = 0
        self.after_star = False
        self.field: dict[str, int] = {}  # the one that is being read

    def marked(self, rtf: str) -> str:
        position = 0
        while token := _TOKEN.match(rtf, position):
            position = token.end()
            if token["word"] == "bin":
                position += max(0, int(token["number"] or 0))
            elif token["brace"]:
                self._brace(token["brace"])
            elif token.lastgroup and not self.group.is_skipped:
                self._read(token)
        if self.outer:
            raise UnreadableDocument("its RTF is cut short")
        self._decode()
        marked = "".join([*self.body, END * self.open_rows, *self.asides])
        return marked.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins halves of emoji

    def _brace(self, brace: str) -> None:
        self._decode()
        self.to_skip, self.after_star = 0, False
        if brace == "{":
            self.outer.append(self.group)
            self.group = copy(self.group)
            if len(self.outer) > MOST_DEPTH:
                raise UnreadableDocument(TOO_DEEP)
        elif self.outer:
            self.group = self.outer.pop()
            if self.field and self.field["depth"] > len(self.outer):
                self._write(_check_box(self.field))
                self.field = {}

    def _read(self, token: re.Match[str]) -> None:
        if text := token["text"]:
            text, self.to_skip = text[self.to_skip :], max(0, self.to_skip - len(text))
            try:
                self.undecoded += text.encode("ascii", "surrogateescape")
            except UnicodeEncodeError:
                self._decode()
                self._write(preformatted(text))
        elif self.to_skip and not token["word"]:
            self.to_skip -= 1
        elif token["byte"]:
            self.undecoded.append(int(token["byte"], 16))
        elif token["sign"] in ("\\", "{", "}"):
            self.undecoded.append(ord(token["sign"]))
        else:
            self._decode()
            self.to_skip = 0
            self._control(token["word"] or token["sign"], int(token["number"] or 1))

    def _control(self, word: str, number: int) -> None:
        group, is_optional, self.after_star = self.group, self.after_star, word == "*"
        if (is_optional and word not in _SEEN_DESPITE_STAR) or _UNSEEN.fullmatch(word):
            group.is_skipped = True
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif word in _HIDING:
            group.hidden_by = (
                group.hidden_by | {_HIDING[word]} if number else group.hidden_by - {_HIDING[word]}
            )
        elif word in _CODE_PAGES:
            self.codec = _CODE_PAGES[word]
        else:
            self._set(word, number)

    def _set(self, word: str, number: int) -> None:
        group = self.group
        match word:
            case "f":
                group.font = number
                if group.in_font_table:
                    self.fonts[number] = _Font()
            case "plain":
                group.hidden_by, group.font, group.is_raised = frozenset(), None, False
            case "pard":
                group.table_depth = 0
            case "intbl" | "trowd":
                group.table_depth = max(1, group.table_depth)
            case "itap":
                group.table_depth = min(max(0, number), MOST_NESTED_BLOCKS + 1)
            case "cell" | "nestcell":
                self._write(CELL, even_if_hidden=True)
            case "row" | "nestrow":
                is_open = bool(self.open_rows) and group.out is self.body
                group.out.append(END if is_open else LINE)
                self.open_rows -= is_open
            case "u":
                character = chr(number if 0xFFFF < number < 0x110000 else number % 0x10000)
                symbols = symbols_of(self._font().name) if character >= "\uf000" else None
                self._write(preformatted(character.translate(symbols or {})))
                self.to_skip = group.stand_ins
            case "uc":
                group.stand_ins = max(0, number)
            case "super" | "sub" | "nosupersub":
                group.is_raised = word == "super" and number != 0
            case "rtf":  # some systems append an addendum as a document of its own
                group.out.append(LINE)
            case "ansicpg":
                self.codec = _codec(number)
            case "deff":
                self.default_font = number
            case "fonttbl":
                group.in_font_table = True
            case "fcharset" | "cpg" if group.in_font_table and (word == "cpg" or number in _CHARSETS):
                self._font().codec = _codec(number if word == "cpg" else _CHARSETS[number])
            case "footnote" | "shptxt":
                group.out = self.asides
                group.out.append(BREAK * 2)
            case (
                "fldinst" | "formfield"
            ):  # how a field is worked out. Its result follows, except a check box's
                group.out, self.field = [], self.field or {"depth": len(self.outer)}
            case "fftype" | "ffres" | "ffdefres" if self.field:
                self.field[word] = number

    def _font(self) -> _Font:
        return self.fonts.get(self.default_font if self.group.font is None else self.group.font) or _Font()

    def _decode(self) -> None:
        if not self.undecoded:
            return
        font, data, self.undecoded = self._font(), self.undecoded, bytearray()
        if self.group.in_font_table:
            font.name = (font.name + data.decode("latin-1").strip().rstrip(";"))[:64]
        elif symbols := symbols_of(font.name):
            self._write(preformatted(data.decode("latin-1").translate(symbols)))
        else:
            try:
                text = data.decode("ascii" if data.isascii() else font.codec or self.codec, "replace")
            except LookupError:
                raise UnreadableDocument("its RTF has an unknown code page") from None
            # Without the sign, 10 to the power of 3 would be 103.
            self._write(f"^{text}" if self.group.is_raised and text.isdigit() else preformatted(text))

    def _write(self, marked: str, *, even_if_hidden: bool = False) -> None:
        group = self.group
        if group.in_font_table:
            return
        if group.hidden_by and not even_if_hidden:
            if marked != BREAK:
                return
            marked = LINE  # the lines around a struck-out one stay apart
        if group.out is self.body and group.table_depth != self.open_rows:
            change, self.open_rows = group.table_depth - self.open_rows, group.table_depth
            group.out.append(ROW * change + END * -change)
        group.out.append(marked)


def _check_box(field: dict[str, int]) -> str:
    if field.get("fftype") != 1:
        return ""
    result = field.get("ffres", _DEFAULT_RESULT)
    return "[x] " if (field.get("ffdefres") if result == _DEFAULT_RESULT else result) else "[ ] "


def _codec(code_page: int) -> str:
    return _ODD_CODECS.get(code_page, f"cp{code_page}")
