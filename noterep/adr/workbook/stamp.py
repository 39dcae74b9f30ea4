"""The stamp on a workbook's row, which says what the reviewer was shown, wherever the row is sorted or copied to."""

import re
from collections.abc import Iterable

from noterep.adr.overlay import Row
from noterep.core.hashing import fingerprint

_DECISION_DIGITS, _NOTE_DIGITS = 8, 5
_MOST_NOTES = 6000  # which fill a cell
_FORM = re.compile(rf"v[0-9a-f]{{{_DECISION_DIGITS}}}(?:[0-9a-f]{{{_NOTE_DIGITS}}})*")


def stamp_of(case: Row) -> str:
    """Joins short hashes of a case's last decision and of its `notes`, less those that only repeat others."""
    notes = sorted({_note_mark(note) for note in case["notes"] if not note["repeats"]})
    return "".join([_decision_mark(case["decision_id"]), *notes[:_MOST_NOTES]])


def is_stamp(text: str) -> bool:
    return bool(_FORM.fullmatch(text))


def has_seen(stamp: str | None, decision_id: str | None) -> bool:
    """Tells whether this was the case's last decision when the row was written. A row with no stamp has seen none."""
    return stamp.startswith(_decision_mark(decision_id)) if stamp else decision_id is None


def seen_note_ids(stamp: str | None, notes: Iterable[Row]) -> list[str] | None:
    """Picks the notes that the case had when the row was written, or gives None if the row has lost its stamp."""
    if not stamp:
        return None
    marks = set(re.findall("." * _NOTE_DIGITS, stamp[1 + _DECISION_DIGITS :]))
    return [note["note_id"] for note in notes if note["repeats"] or _note_mark(note) in marks]


def _decision_mark(decision_id: str | None) -> str:
    return "v" + fingerprint(decision_id)[:_DECISION_DIGITS]  # the letter keeps it text in a spreadsheet


def _note_mark(note: Row) -> str:
    return fingerprint(note["note_id"], note["available_time"].timestamp())[:_NOTE_DIGITS]
