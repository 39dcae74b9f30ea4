"""Changes stored versions, for a merge or for a row that was cut short. A copy takes each one's place."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, conform, mask, microseconds, with_columns
from noterep.core.hashing import quick_digest
from noterep.core.tokens import SEPARATOR
from noterep.ingest.identity import EVENT_RECORDS, NOTE_RECORDS, Records, in_free_slots, with_slots_in_keys
from noterep.ingest.merges import Merges
from noterep.ingest.records import GIVEN, NOTE_TOKENS, Replacements, with_delivered
from noterep.ingest.row_keys import known_by_content
from noterep.warehouse.tables import RUN, of_patients
from noterep.warehouse.writer import Writer

_PATIENTS_AT_ONCE = 2000


def refile(warehouse: Writer, records: Records, before: Merges, after: Merges) -> int:
    """Moves the versions of each id whose survivor has changed, and counts them."""
    changed = [
        old for old in {*before.survivors, *after.survivors} if before.survivor(old) != after.survivor(old)
    ]
    # Each id's versions go together with those of the patient whom they leave, and of the one whom they join.
    changed.sort(key=after.survivor)
    moved = 0
    for start in range(0, len(changed) * warehouse.has(records.table), _PATIENTS_AT_ONCE):
        some = changed[start : start + _PATIENTS_AT_ONCE]
        holders = sorted({merges.survivor(old) for old in some for merges in (before, after)})
        moved += _refile_patients(warehouse, records, pa.array(holders, pa.string()), after)
    return moved


def _refile_patients(warehouse: Writer, records: Records, patients: pa.Array, merges: Merges) -> int:
    endings = _read(warehouse, records.replacements, patients)
    by_merge = mask(endings["by_merge"])
    versions = Replacements.of(endings.filter(~by_merge)).add_to(_read(warehouse, records.table, patients))
    versions = versions.filter(
        microseconds(versions["replaced_at"]) > microseconds(versions["available_time"])
    )
    refiled = merges.refiled(versions)
    moves = mask(pc.not_equal(refiled["patient_id"], versions["patient_id"]))
    if records is EVENT_RECORDS:
        refiled = in_free_slots(refiled, versions["patient_id"], moves)
    is_copied = moves | mask(pc.is_in(versions["version"], as_array(endings.filter(by_merge)["version"])))
    old = versions.filter(is_copied)
    copies = write_copies(warehouse, records, old, refiled.filter(is_copied))
    # A copy ends when its original did, and because of the same deliveries.
    kept = endings.filter(~by_merge & mask(pc.is_in(endings["version"], as_array(old["version"]))))
    own = copies.take(pc.index_in(kept["version"], as_array(old["version"])))
    kept = with_columns(kept, patient_id=own["patient_id"], version=own["version"])
    together = pa.concat_tables([versions.filter(~is_copied), conform(copies, versions.schema)])
    overlaps = [_overlaps(records.keyed(together), records)]
    if records is EVENT_RECORDS:
        overlaps.append(_overlaps(known_by_content(together), records))
    write_endings(warehouse, records, [corrected(old), kept, *overlaps])
    return int(moves.sum())


def _overlaps(versions: pa.Table, records: Records) -> pa.Table:
    """Ends each version where its record's next begins, as it must once two ids turn out to have had one event."""
    versions = with_slots_in_keys(versions) if records is EVENT_RECORDS else versions
    versions = versions.sort_by(
        [(name, "ascending") for name in (records.key, "available_time", "delivered")]
    )
    earlier, later = versions[:-1], versions[1:]
    ends = with_columns(
        earlier,
        replaced_at=later["available_time"],
        delivered=pc.max_element_wise(earlier["delivered"], later["delivered"]),
        by_merge=True,
    )
    is_early = microseconds(ends["replaced_at"]) < microseconds(earlier["replaced_at"])
    return ends.filter(is_early & mask(pc.equal(earlier[records.key], later[records.key])))


def take_back(warehouse: Writer, records: Records, versions: pa.Table, is_cut: np.ndarray, run: int) -> None:
    """Removes some versions from their records' histories, and lets each that they ended go on.

    `versions` has all of those records, with `replaced_at` and their keys.
    """
    stands = microseconds(versions["replaced_at"]) > microseconds(versions["available_time"])
    cut, others = versions.filter(is_cut & stands), versions.filter(~is_cut & stands)
    others = others.sort_by([(records.key, "ascending"), ("available_time", "ascending")])
    has_next = np.append(mask(pc.equal(others[records.key][1:], others[records.key][:-1])), False)[
        : len(others)
    ]
    ends = np.where(has_next, np.roll(microseconds(others["available_time"]), -1), NEVER)
    goes_on = microseconds(others["replaced_at"]) < ends
    endings = [corrected(cut)]
    if goes_on.any():
        old = _read(warehouse, records.table, as_array(others["patient_id"].filter(goes_on)))
        old = old.take(pc.index_in(others["version"].filter(goes_on), as_array(old["version"])))
        copies = write_copies(warehouse, records, old, with_columns(old, delivered=run))
        copies = with_columns(copies, replaced_at=pa.array(ends[goes_on], TIME))
        endings += [corrected(old), copies.filter(ends[goes_on] != NEVER)]
    write_endings(warehouse, records, [with_columns(rows, delivered=run) for rows in endings])


def corrected(versions: pa.Table) -> pa.Table:
    """Ends versions as soon as they were available, so that no row sees them."""
    return with_columns(versions, replaced_at=versions["available_time"])


def write_copies(warehouse: Writer, records: Records, old: pa.Table, changed: pa.Table) -> pa.Table:
    """Stores the changed rows of some versions as new versions, and gives them."""
    if not len(old):
        return changed
    copies = with_columns(
        changed, version=quick_digest(with_columns(old, run=warehouse.run), ("version", "run"))
    )
    if records is NOTE_RECORDS:
        copies = _with_given_tokens(warehouse, old, copies)
    copies = with_columns(copies, digest=records.digests(copies))
    warehouse.write(records.table, copies)
    if records is NOTE_RECORDS and copies["text"].null_count < len(copies):
        warehouse.state.last_prose = warehouse.run
    return copies


def write_endings(warehouse: Writer, records: Records, parts: Sequence[pa.Table]) -> None:
    table = records.replacements
    if len(rows := pa.concat_tables(conform(part, table.schema) for part in parts)):
        warehouse.write(table, rows)


def _with_given_tokens(warehouse: Writer, old: pa.Table, copies: pa.Table) -> pa.Table:
    """Copies the tokens of the notes that came annotated, and adds them to the notes, whose content they are."""
    where = of_patients(as_array(old["patient_id"])) & (pc.field("annotator") == GIVEN)
    given = warehouse.read(NOTE_TOKENS, ["version", "tokens"], where)
    tokens = given["tokens"].take(pc.index_in(old["version"], as_array(given["version"])))
    if len(rows := with_columns(copies, tokens=tokens).filter(tokens.is_valid())):
        warehouse.write(NOTE_TOKENS, with_columns(rows, annotator=GIVEN, ingested=warehouse.run))
    return with_columns(copies, tokens=pc.binary_join(tokens, SEPARATOR))


def _read(warehouse: Writer, table: str, patients: pa.Array) -> pa.Table:
    columns = [*warehouse.schema(table).names]
    return with_delivered(warehouse.read(table, columns, of_patients(patients))).drop_columns(RUN)
