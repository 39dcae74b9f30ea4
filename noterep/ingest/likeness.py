"""By what a reload knows a row to be a stored version whose file is gone: all that its new settings leave alone."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from noterep.ingest.source_settings import renamings
from noterep.warehouse.state import SourceState

_WIDEST_ZONES = timedelta(hours=26)
_KNOWN_EFFECTS = {"columns", "timezone", "timezones", "date_order", "lag", "encoding", "quoted", "escape"}


@dataclass(frozen=True)
class Likeness:
    columns: tuple[str, ...]  # that must be equal
    has_content: bool  # whether the text, the mentions or the value is among them
    most_shift: timedelta | None  # by which the record's own time may differ, if that is known

    @classmethod
    def between(cls, source: str, before: SourceState, today: SourceState) -> Self:
        """Compares the settings that a source's records were stored with and today's."""
        old, new = before.settings or {}, today.settings or {}
        changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
        is_read_alike = bool(old) and before.reader == today.reader and changed <= _KNOWN_EFFECTS
        renamed = set[tuple[str, str]]()
        if old and "format" not in changed:
            renamed = renamings(old["columns"]).items() ^ renamings(new["columns"]).items()

        def keeps(pattern: str) -> bool:
            return not any(re.search(pattern, ours) for ours, _ in renamed)

        content, has_content = {
            "notes": (["text"], keeps("text")),
            "mentions": (["tokens"], is_read_alike and keeps("concept|negated|family|uncertain|term")),
            "events": (["value", "value_text"], keeps(r"(^|\.)value")),
        }[source]
        other, pattern = (
            ("flag", "flag|range|value") if source == "events" else ("given_id", "pat|person|subject")
        )
        columns = content * has_content + [other] * (is_read_alike and keeps(pattern))
        shift = _WIDEST_ZONES if changed & {"timezone", "timezones"} else timedelta()
        keeps_times = is_read_alike and "date_order" not in changed and keeps("time|date|dttm|do[bd]|birth")
        return cls(tuple(columns), has_content, shift if keeps_times else None)
