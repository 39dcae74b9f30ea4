"""The text of a note that is written in HTML."""

import re
from html.parser import HTMLParser

_BARE_BRACKET = re.compile(r"<(?!!--)(?=[^<>]*(?:<|\Z))")  # as in K<normal, which no `>` closes
_UNSEEN = {"script", "style", "title"}
_CELLS = {"td", "th"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "ul", "ol", "dl", "pre", "blockquote", "hr"}
_LINES = {"div", "li", "tr", "dt", "dd", "caption", "section", "article", "header", "footer", "address"}


def html_text(html: str) -> str:
    parser = _TextParser()
    parser.feed(_BARE_BRACKET.sub("&lt;", html))
    parser.close()
    return "".join(parser.parts).strip()


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen: str | None = None
        self._line_breaks = 0  # that are due before the next text
        self._in_row = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "br":
            self._line_breaks += 1
        elif tag in _CELLS:
            self.parts += [" | "] if self._in_row else []
        else:
            self._break_at(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if self._unseen or (self._line_breaks and data.isspace()):
            return
        self.parts += ["\n" * self._line_breaks, data.lstrip() if self._line_breaks else data]
        self._line_breaks, self._in_row = 0, True

    def _break_at(self, tag: str) -> None:
        if tag in _PARAGRAPHS or tag in _LINES:
            self._line_breaks, self._in_row = max(self._line_breaks, 2 if tag in _PARAGRAPHS else 1), False
