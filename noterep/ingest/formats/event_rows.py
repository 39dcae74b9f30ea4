"""What the formats' tables of events have in common."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask
from noterep.ingest.formats.rows import Rows, like
from noterep.ingest.times import latest
from noterep.ingest.values import as_id, read_numbers

ICD_PROCEDURES = {"9": "ICD9Proc", "10": "ICD10PCS"}  # by the ICD's version, under OMOP's names for them
MIMIC_ITEM, DRUG_NAME = "MIMIC", "name"  # the systems of MIMIC's `itemid`, and of a drug with only a name


def dated(rows: Rows, kind: str, times: pa.Array) -> Rows:
    """Makes events of the rows that have a time. Those with none are skipped; an unreadable one is still rejected."""
    rows = rows.define(kind=kind, event_time=times)
    return rows.skip(mask(times.is_null()) & ~rows.faulty(), "no time")


def coded(rows: Rows, systems: pa.Array | str, codes: pa.Array) -> Rows:
    """Gives the rows their codes, and skips those that have none."""
    return rows.define(code_system=systems, code=codes).skip(mask(codes.is_null()), "no code")


def keyed(rows: Rows, *keys: pa.Array) -> Rows:
    """Makes the events' ids of their patient and their row's key, if it has one. With no key, a patient has one."""
    return rows.define(event_id=pc.binary_join_element_wise(rows["patient_id"], *keys, "/"))


def discharges(admissions: Rows, ends: pa.Array) -> Rows:
    """Makes a discharge for each admission that has ended. One that ends before it begins is taken to end then."""
    ended = mask(ends.is_valid()) & ~admissions.faulty()
    times = latest(admissions["event_time"], ends).filter(ended)
    return admissions.where(ended).define(kind="discharge", event_time=times)


def sexes(rows: Rows, written: pa.Array) -> Rows:
    """Makes an event of each sex that is female or male."""
    known = like(written, r"(?i)^(f|m|female|male)$")
    return rows.define(kind="sex", code=known).skip(mask(known.is_null()), "no code")


def birthdays(rows: Rows, years: pa.Array, *month_and_day: pa.Array) -> pa.Array:
    """Makes dates of their parts. A part that is not known is the first, so that birth precedes every record."""
    parts = [like(as_id(part), "^0?[1-9][0-9]?$").fill_null("1") for part in month_and_day]
    parts = [pc.utf8_lpad(part, 2, "0") for part in parts] or ["01", "01"]
    written = pc.binary_join_element_wise(like(as_id(years), r"^\d{4}$"), *parts, "-")
    return rows.times.read(written, "birth", late=True)


def number_text(rows: Rows, name: str) -> pa.Array:
    """Reads a column of results as text, in which a float has only the digits that its precision holds."""
    if name in rows.table.column_names and pa.types.is_floating(rows.table[name].type):
        numbers = as_array(rows.table[name])
        encoded = pc.if_else(pc.is_finite(numbers), numbers, None).dictionary_encode()
        return encoded.dictionary.cast(pa.string()).take(encoded.indices)
    return rows.read(name)


def range_flags(rows: Rows, values: pa.Array, low: str, high: str) -> pa.Array:
    """Tells which values are `high` or `low` by the range in two columns. Either end may be missing."""
    # Together, since any of the three may show which sign is the decimal point.
    together = read_numbers(pa.concat_arrays([values, number_text(rows, low), number_text(rows, high)]))
    numbers, least, most = (together.slice(place * len(values), len(values)) for place in range(3))
    sides = pc.make_struct(pc.greater(numbers, most), pc.less(numbers, least))
    # Some sites write 0 to 0 where there is no range.
    is_no_range = pc.or_(pc.greater(least, most), pc.and_(pc.equal(least, 0), pc.equal(most, 0)))
    return pc.if_else(is_no_range.fill_null(False), None, pc.case_when(sides, "high", "low"))
