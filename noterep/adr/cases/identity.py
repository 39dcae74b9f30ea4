"""Gives each case the id that it had before, since reviewers' decisions hang on it.

Cases are made afresh from a patient's whole record, so nothing in one is fixed: an earlier note may arrive, its first
note may be withdrawn, and its drug and event may be renamed. So it is recognised by all that it has ever had.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import count
from typing import NamedTuple

from noterep.adr.cases.claims import Row
from noterep.adr.cases.episodes import EPISODE
from noterep.adr.knowledge import Knowledge
from noterep.adr.tables import DRUG, EVENT
from noterep.core.hashing import fingerprint


class Trace(NamedTuple):
    """A note of a case, as a row of `CASE_IDS` has it."""

    note_id: str
    patient_id: str
    note_time: int
    drug: str
    event: str
    drug_words: str | None
    event_words: str | None

    @classmethod
    def of(cls, note: Row) -> "Trace":
        """Makes one from a row of `CASE_NOTES` that also has its case's drug and event."""
        where = note["note_id"], note["patient_id"], note["note_time"]
        return cls(*where, note[DRUG], note[EVENT], _words(note, DRUG), _words(note, EVENT))


def _words(note: Row, kind: str) -> str | None:
    start, end = note[f"{kind}_start"], note[f"{kind}_end"]
    if start is None or not note["start"] <= start < end <= note["end"]:
        return None
    return " ".join(note["sentence"][start - note["start"] : end - note["start"]].casefold().split())


def former_ids(
    cases: list[list[Trace]],
    former: dict[str, list[Trace]],
    knowledge: Knowledge,
    decided: Callable[[], Collection[str]],
) -> dict[int, str]:
    """Finds the ids that one patient's cases had before, by their places in the list. `former` has the oldest first.

    If a case has split, the part that is most like it keeps the id. If cases have merged, one that a reviewer has
    decided on gives its id, or else the oldest. One that shares no note with the case comes last.
    """
    heirs: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for case_id, before in former.items():
        likeness = [_likeness(before, now, knowledge) for now in cases]
        if (best := max(likeness, default=(0, 0)))[0]:
            heirs[likeness.index(best)].append((case_id, best[0]))
    return {
        place: max(own, key=lambda each: (each[1] > 1, len(own) > 1 and each[0] in decided()))[0]
        for place, own in heirs.items()
    }


def _likeness(before: list[Trace], now: list[Trace], knowledge: Knowledge) -> tuple[int, int]:
    """Tells how surely two cases are the same, from 0 to 3, and then how early in the old one's life they agree."""
    drug, event = now[0].drug, now[0].event
    if not (_is_alike(DRUG, before, now, knowledge) and _is_alike(EVENT, before, now, knowledge)):
        return 0, 0
    own = [each for each in now if each.event_words] or now  # a drug's note may be in several cases
    notes, first, last = {each.note_id for each in own}, own[0].note_time, own[-1].note_time
    return max(
        (
            2 + ((each.drug, each.event) == (drug, event))
            if each.note_id in notes
            else int(bool(each.event_words) and first - EPISODE <= each.note_time <= last + EPISODE),
            -place,
        )
        for place, each in enumerate(before)
    )


def _is_alike(kind: str, before: list[Trace], now: list[Trace], knowledge: Knowledge) -> bool:
    """Tells whether two cases' drugs, or events, have related names, or are written in the same words."""
    name, words = getattr(now[0], kind), f"{kind}_words"
    if any(
        knowledge.related(knowledge.name_of(old), name) for old in {getattr(each, kind) for each in before}
    ):
        return True
    old, new = ({getattr(each, words) for each in side} for side in (before, now))
    return any(old & new)


def new_id(first: Trace, taken: Collection[str]) -> str:
    """Makes an id that is the same on every engine, and that tells nothing of the patient."""
    return next(each for number in count() if (each := fingerprint(first[:5], number)) not in taken)
