"""Makes the keys of a format's rows safe to know events by. ETLs renumber them, and some give one key twice."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, greatest_by, joined, mask, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.identity import EVENT_RECORDS
from noterep.ingest.outcomes import Outcome

FORMATS_WITH_ROW_KEYS = ("omop", "mimic3", "mimic4", "meds")
_HAS_KEY = pc.field("outcome").is_null() & pc.field("event_id").is_valid()


def with_safe_ids(events: Dataset, held: Dataset | None, size: float) -> Dataset:
    """Lets content decide which event a row is, and its key only where the content is new.

    A row that has a stored event's content is that event. Rows that differ and share a key are known without it.
    """
    keyed = events.filter(_HAS_KEY)
    both = keyed.union(held) if held else keyed
    return events.filter(~_HAS_KEY).union(both.map_by_key("patient_id", _identified, events.schema, size))


def known_by_content(versions: pa.Table) -> pa.Table:
    """Keys by content the current events whose ids are made of their patient's, since two merged ids' never agree."""
    given, first_steps = (
        pc.coalesce(versions["filed_under"], versions["patient_id"]),
        pc.split_pattern(versions["event_id"], "/"),
    )
    is_made = mask(pc.equal(pc.list_element(first_steps, 0), given))
    current = versions.filter(is_made & mask(versions["replaced_at"].is_null()))
    return with_columns(current, event_key=current["digest"].cast(pa.string()))


def _identified(both: pa.Table) -> Iterator[pa.Table]:
    is_held = mask(pc.equal(both["outcome"], Outcome.HELD))
    rows, held = both.filter(~is_held), both.filter(is_held)
    if not len(rows):
        return
    rows = with_columns(rows, digest=EVENT_RECORDS.digests(rows)).sort_by("event_id")
    current, version = held.filter(pc.field("replaced_at").is_null()), ["event_key", "digest"]
    stored = pc.index_in(rows["digest"], as_array(current["digest"]))
    first_alike = pc.index_in(rows["digest"], as_array(rows["digest"]))
    ids = pc.if_else(stored.is_valid(), current["event_id"].take(stored), rows["event_id"].take(first_alike))
    is_stored = mask(stored.is_valid())
    # A file that is read again has the content that its key had at the time.
    was_own = ~is_stored & mask(pc.is_in(joined(rows, version), as_array(joined(held, version))))
    rows = with_columns(rows, event_id=pc.if_else(was_own, rows["event_id"], ids))
    claims, digests = joined(rows, ["kind", "event_id", "delivered"]), rows["digest"].to_numpy()
    is_shared = greatest_by(claims, digests) != ~greatest_by(claims, ~digests)
    yield EVENT_RECORDS.keyed(
        with_columns(rows, event_id=pc.if_else(is_shared & ~is_stored, None, rows["event_id"]))
    )
