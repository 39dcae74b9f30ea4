"""`diff`: what the config's lexicon and cues would change. It takes no lock, writes nothing and shows no note text."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.config import Config
from noterep.job import Job
from noterep.text.annotate import build_annotator
from noterep.text.annotator import Annotator
from noterep.text.comparing import CHANGES, SAMPLED_NOTES, changed_mentions, count_changes, sample_notes
from noterep.text.stored import AnyAnnotator, current_annotator, dictionary_of
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse

_MOST_SHOWN = 20  # of each kind of change


def diff(job: Job[Config], notes: int | None = None) -> None:
    annotator, count = build_annotator(job.config), SAMPLED_NOTES if notes is None else notes
    lines = read_consistently(
        job.config.warehouse, lambda warehouse: list(_report(warehouse, annotator, count))
    )
    print("\n".join(lines))


def _report(warehouse: Warehouse, annotator: AnyAnnotator, count: int) -> Iterator[str]:
    old, new = current_annotator(warehouse), dictionary_of(annotator)
    yield _about_concepts(old, new)
    if annotator.fingerprint == warehouse.state.annotator:
        yield "The terms and cues are the warehouse's own, so no note would be annotated again."
        return
    yield "The next `run`, `fit` or `annotate` would annotate every note again."
    notes = sample_notes(warehouse, count)
    changes = changed_mentions(notes, old, new)
    yield (
        f"Of {len(notes):,} notes of {len(pc.unique(notes['patient_id'])):,} patients, "
        f"{len(pc.unique(changes['row'])):,} would have other mentions"
        f"{'' if new is annotator else ' (by the lexicon, without Spark NLP)'}."
    )
    counts = count_changes(changes)
    for change in CHANGES:
        yield from _about_change(change, counts.filter(pc.field("change") == change))


def _about_concepts(old: Annotator, new: Annotator) -> str:
    before, after = (each.lexicon.catalog.table() for each in (old, new))
    added, removed = (
        len(one) - pc.sum(pc.is_in(one["concept_id"], other["concept_id"])).as_py()
        for one, other in ((after, before), (before, after))
    )
    places = pc.index_in(after["concept_id"], before["concept_id"])
    before, after = before.take(places.drop_null()), after.filter(places.is_valid())
    differing = [
        f"{count:,} with {what}"
        for name, what in (
            ("name", "another name"),
            ("group", "another group"),
            ("parents", "other parents"),
            ("codes", "other codes"),
        )
        if (count := pc.sum(pc.not_equal(_as_text(before[name]), _as_text(after[name]))).as_py())
    ]
    return "Concepts: " + ", ".join([f"{added:,} added", f"{removed:,} removed", *differing]) + "."


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join(column, "\n") if pa.types.is_list(column.type) else column.fill_null("")


def _about_change(change: str, counts: pa.Table) -> Iterator[str]:
    if len(counts) == 0:
        return
    yield f"\n{'mentions':>9} {'patients':>9}  {change}"
    for row in counts[:_MOST_SHOWN].to_pylist():
        yield f"{row['mentions']:>9,} {row['patients']:>9,}  {' -> '.join(filter(None, [row['before'], row['after']]))}"
    if len(rest := counts[_MOST_SHOWN:]):
        yield f"{pc.sum(rest['mentions']).as_py():>9,} {'':>9}  {len(rest):,} others"
