"""Names and quotes the tokens that rows see, be they concepts, words or codes."""

from collections.abc import Sequence
from datetime import datetime

from noterep.text.wording import Sighting, plain_names, snippets_of
from noterep.timeline.codes import plain_name
from noterep.warehouse.reader import Warehouse

# A patient, a token, the notes that have it (oldest first; none for a code), and the annotator that read them.
Seen = tuple[str, str, Sequence[str], str]


def names_of(warehouse: Warehouse, seen: Sequence[Seen]) -> dict[str, str]:
    """Puts each token into plain words."""
    codes = {token for _, token, note_ids, _ in seen if not note_ids}
    return {token: plain_name(token) for token in codes} | plain_names(warehouse, _in_newest_notes(seen))


def quotes_of(warehouse: Warehouse, seen: Sequence[Seen], as_of: datetime) -> dict[tuple[str, str], str]:
    """Quotes each token that is in a text, by patient and token, from the newest note as it was at a time."""
    return snippets_of(warehouse, _in_newest_notes(seen), as_of)


def _in_newest_notes(seen: Sequence[Seen]) -> list[Sighting]:
    return [Sighting(patient, ids[-1], token, annotator) for patient, token, ids, annotator in seen if ids]
