"""Compares two annotators on the same notes, to show what an edit of the lexicon or the cues changes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, joined, mask, spans, with_columns
from noterep.core.errors import InputError
from noterep.ingest.records import CURRENT_NOTES
from noterep.text.annotator import Annotator
from noterep.text.mentions import MENTION
from noterep.text.wording import snippet
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET

SAMPLED_NOTES = 10_000
CHANGES = ("gained", "lost", "changed")
_NOTE = ["patient_id", "note_id", "note_time"]


def sample_notes(warehouse: Warehouse, count: int) -> pa.Table:
    """Reads about this many current notes that have text: all those of some patients, chosen by a hash of the id."""
    if count < 1:
        raise InputError("The number of notes must be at least 1.")
    buckets = np.sort(CURRENT_NOTES.read(warehouse, [BUCKET])[BUCKET].to_numpy())[:count]
    where = (pc.field(BUCKET) <= int(buckets.max(initial=0))) & pc.field("text").is_valid()
    return CURRENT_NOTES.read(warehouse, [*_NOTE, "text"], where).sort_by(
        [(name, "ascending") for name in ("patient_id", "note_time", "note_id")]
    )


def changed_mentions(notes: pa.Table, old: Annotator, new: Annotator) -> pa.Table:
    """Gives a row for each mention that is gained, lost, or changed into one that overlaps it.

    `before` and `after` are concept ids with their flags. `row` is the note's place, and `start` and `end` cover both.
    """
    before, after = _mentions(notes, old), _mentions(notes, new)
    before, after = _without(before, after), _without(after, before)
    first = np.searchsorted(after["until"].to_numpy(), before["from"].to_numpy(), "right")
    stop = np.maximum(first, np.searchsorted(after["from"].to_numpy(), before["until"].to_numpy()))
    overlapped = spans(first, stop)[1]
    were, became = before.take(np.repeat(np.arange(len(before)), stop - first)), after.take(overlapped)
    gained = after.filter(~np.isin(np.arange(len(after)), overlapped))
    lost = before.filter(first == stop)
    changed = with_columns(
        were,
        before=were["label"],
        after=became["label"],
        start=pc.min_element_wise(were["start"], became["start"]),
        end=pc.max_element_wise(were["end"], became["end"]),
    )
    parts = [
        with_columns(gained, after=gained["label"]),
        with_columns(lost, before=lost["label"]),
        changed.filter(pc.field("before") != pc.field("after")),  # other words for the same thing
    ]
    rows = pa.concat_tables(
        [with_columns(part, change=change) for part, change in zip(parts, CHANGES, strict=True)],
        promote_options="default",
    ).sort_by("from")
    columns = {name: rows[name] for name in ("change", "before", "after", "row", "start", "end")}
    return with_columns(notes.select(_NOTE).take(rows["row"]), **columns)


def with_snippets(changes: pa.Table, notes: pa.Table) -> pa.Table:
    """Replaces `row` by the words of each mention, and by a snippet of the text around them."""
    texts = notes["text"].to_pylist()
    places = list(zip(*(changes[name].to_pylist() for name in ("row", "start", "end")), strict=True))
    return with_columns(
        changes.drop_columns("row"),
        words=pa.array([texts[row][start:end] for row, start, end in places], pa.string()),
        snippet=pa.array([snippet(texts[row], start, end) for row, start, end in places], pa.string()),
    )


def count_changes(changes: pa.Table) -> pa.Table:
    """Counts the mentions and patients of each change, commonest first. It names flags only if they alone change."""
    before, after = (_concepts(changes[name]) for name in ("before", "after"))
    is_of_flags = mask(pc.equal(before, after))
    counts = (
        with_columns(
            changes,
            before=pc.if_else(is_of_flags, changes["before"], before),
            after=pc.if_else(is_of_flags, changes["after"], after),
        )
        .group_by(["change", "before", "after"])
        .aggregate([([], "count_all"), ("patient_id", "count_distinct")])
        .rename_columns(["change", "before", "after", "mentions", "patients"])
    )
    return counts.sort_by([("mentions", "descending"), ("before", "ascending"), ("after", "ascending")])


def _mentions(notes: pa.Table, annotator: Annotator) -> pa.Table:
    """Gives each mention's label, and its place in its note and (`from` and `until`) among all the notes."""
    lists = annotator.annotate_batch(notes["text"])
    found, rows = lists.flatten(), pc.list_parent_indices(lists).to_numpy().astype(np.int64)
    flags = [
        pc.if_else(found.field(each.name), f" +{each.name}", "")
        for each in MENTION
        if each.type == pa.bool_()
    ]
    flags.append(pc.binary_join_element_wise(" +", found.field("level"), "").fill_null(""))
    start, end = found.field("start"), found.field("end")
    return pa.table(
        {
            "row": rows,
            "label": pc.binary_join_element_wise(found.field("concept_id"), *flags, ""),
            "start": start,
            "end": end,
            "from": rows << 32 | start.to_numpy(),
            "until": rows << 32 | end.to_numpy(),
        }
    )


def _without(mentions: pa.Table, others: pa.Table) -> pa.Table:
    key = ["from", "until", "label"]
    return mentions.filter(pc.invert(pc.is_in(joined(mentions, key), as_array(joined(others, key)))))


def _concepts(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(labels, r"( \+[a-z]+)+$", "")
