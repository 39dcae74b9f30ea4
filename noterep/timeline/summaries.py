"""What `check` says of a sample's notes, events and cohort. It holds counts and dates, and no patient's data."""

from collections import Counter
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask, microseconds
from noterep.ingest import ccs
from noterep.timeline.cohort_file import CohortFile
from noterep.timeline.rows import SPLITS


def about_notes(notes: pa.Table, timezone: str) -> Iterator[str]:
    yield _extent(notes, "note_time", timezone)
    hours = (microseconds(notes["available_time"]) - microseconds(notes["note_time"])) / 3.6e9
    if hours.any():
        share, median = np.mean(hours > 0), np.median(hours[hours > 0])
        yield f"{share:.0%} are available later than their note_time, by a median of {median:,.1f} hours"
    else:
        yield "each is available at its note_time. If notes are signed later than that, set `lag`"


def about_events(events: pa.Table, timezone: str) -> Iterator[str]:
    yield _extent(events, "event_time", timezone)
    yield ", ".join(f"{count:,} {kind}" for kind, count in sorted(_counted(events["kind"]).items()))
    if undated := events.filter(pc.field("kind") == "death")["event_time"].null_count:
        yield f"{undated:,} deaths have no date, so those patients' labels are unknown"
    if len(diagnoses := events.filter(pc.field("kind") == "diagnosis")):
        categories = ccs.categories(diagnoses["code_system"], diagnoses["code"])
        yield (
            f"of {len(diagnoses):,} diagnoses, {np.sum(categories == ccs.UNMAPPED):,} are unmapped to CCS and "
            f"{np.sum(categories == ccs.AMBIGUOUS):,} are ambiguous for want of a code system"
        )


def about_cohort(cohort: CohortFile, timezone: str) -> Iterator[str]:
    rows, splits = cohort.rows, _counted(cohort.rows["split"])
    yield _extent(rows, "index_time", timezone)
    yield ", ".join(f"{splits[name]:,} {name}" for name in SPLITS)
    for label in cohort.labels:
        yield f"{label} is true in {mask(rows[label]).sum():,} rows, and blank in {rows[label].null_count:,}"
    yield from cohort.remarks


def about_patients_without_notes(rows: pa.Table, with_notes: pa.Array | None) -> Iterator[str]:
    """Counts them, if it is known who has notes. Many usually means that the ids are of another kind."""
    if with_notes is not None:
        own = pc.unique(rows["patient_id"])
        yield f"{len(own) - mask(pc.is_in(own, with_notes)).sum():,} of these {len(own):,} patients have no note"


def _extent(rows: pa.Table, time: str, timezone: str) -> str:
    patients = f"{len(pc.unique(rows['patient_id'])):,} patients"
    if rows[time].null_count == len(rows):
        return patients
    first, last = (end.astimezone(ZoneInfo(timezone)) for end in pc.min_max(rows[time]).as_py().values())
    return f"{patients}, {time} from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def _counted(column: Column) -> Counter[str]:
    values, counts = pc.value_counts(as_array(column)).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
