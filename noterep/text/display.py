"""A note's mentions, which a notebook shows highlighted in the text."""

from collections.abc import Iterable
from html import escape

from noterep.text.context import CUED_FLAGS
from noterep.text.mentions import Mention

_LONGEST_SHOWN = 100_000  # characters; a browser stalls on much more
# Pale fills under dark text read on light and dark themes alike. Flags are also spelled out.
_FILLS = {"family": "#e3d7ff", "negated": "#ffd6d2", "uncertain": "#ffeaa8"}
_AFFIRMED, _NOT_CURRENT = "#c9f0d3", "#dde3ea"
_MARK = "color:#1b1b1b;border-radius:4px;padding:1px 4px;box-decoration-break:clone"
_TAG = "font:600 10px system-ui,sans-serif;margin-left:5px;opacity:.75;white-space:nowrap;user-select:none"
_NOTE = "white-space:pre-wrap;overflow-wrap:anywhere;font:14px/1.9 system-ui,sans-serif"


class AnnotatedNote(list[Mention]):
    """A plain list of a note's mentions, which a notebook shows highlighted. Its repr holds none of the text."""

    def __init__(self, text: str, mentions: Iterable[Mention]) -> None:
        super().__init__(mentions)
        self._text = text

    def _repr_html_(self) -> str:
        text, parts, shown = self._text[:_LONGEST_SHOWN], [], 0
        for mention in sorted(self, key=lambda mention: mention.start):
            if shown <= mention.start and mention.end <= len(text):
                parts += [escape(text[shown : mention.start]), _mark(text, mention)]
                shown = mention.end
        parts.append(escape(text[shown:]))
        if left_out := len(self._text) - len(text):
            parts.append(f"\n<i>and {left_out:,} more characters</i>")
        # The classes keep Jupyter from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{_NOTE}">{"".join(parts)}</div>'


def _mark(text: str, mention: Mention) -> str:
    flags = [flag for flag in CUED_FLAGS if getattr(mention, flag)]
    fill = _FILLS.get(flags[0], _NOT_CURRENT) if flags else _AFFIRMED
    measured = [f"{mention.value:g}"] if mention.value is not None else []
    labels = filter(None, [mention.concept_id, *measured, mention.level, *flags])
    title = f' title="cue: {escape(mention.cue)}"' if mention.cue else ""
    tag = f'<span style="{_TAG}">{escape(" · ".join(labels))}</span>'
    words = escape(text[mention.start : mention.end])
    return f'<mark{title} style="background:{fill};{_MARK}">{words}{tag}</mark>'
