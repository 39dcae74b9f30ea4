"""Takes in the vectors that a site made elsewhere.

A file does not say which version of a note a vector was made from. So a new vector goes to the note's newest text, and
stays with that text for good: no row gets the vector of an edit that it could not see.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask, microseconds, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import quick_digest
from noterep.core.settings import JobSettings
from noterep.engine.dataset import Dataset
from noterep.features.encodings.files import VectorFiles
from noterep.features.encodings.stored import has_encoded
from noterep.ingest.records import NOTE_FIELDS, NOTES, scan_versions
from noterep.job import Job
from noterep.timeline.encoded import note_vectors_table
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.tables import RUN

# What becomes of a note. A vector for no stored note waits in its file, in case the note comes.
SAME, TAKEN, CHANGED, MISSING, WAITING = "same", "taken", "changed", "missing", "waiting"
_NOISE = 0.01  # as a share of its length, how far a vector may move when it is made again
_FEW_CHANGES = 2

_Row = dict[str, Any]


def take_delivered(job: Job[JobSettings], encoding: str, files: VectorFiles) -> None:
    """Brings an encoding up to date with the notes and the files.

    Once it has vectors, faulty files do not stop the job: nothing is taken from them, and it fails at its end.
    """
    state, table = job.warehouse.state, note_vectors_table(encoding)
    try:
        inputs = state.inputs(NOTES, settings=files.listing())
        if state.is_stale(table, inputs):
            _take(job, encoding, files, files.scan(job.engine))
            state.record(table, inputs)
    except InputError:
        if not job.warehouse.has(table):
            raise
        _take(job, encoding, files, files.scan(job.engine, nothing=True))
        state.record(table, state.inputs(NOTES))
        with job.failing_alone():
            raise


def _take(job: Job[JobSettings], encoding: str, files: VectorFiles, offered: Dataset) -> None:
    warehouse, table, run = job.warehouse, note_vectors_table(encoding), job.warehouse.run
    done, size = has_encoded(warehouse.state, encoding), 8 * files.width * warehouse.count_rows(NOTES)
    schema = pa.schema([*table.schema, ("outcome", pa.string())])
    with job.engine_step("Reading notes' vectors"):
        together = _versions(job).union(warehouse.scan(job.engine, table, table.schema.names), offered)
        matched = together.map_by_key("note_id", lambda rows: match(rows, done, run), schema, size).keep()
        counts = Counter({row["outcome"]: row["count"] for row in matched.count_by("outcome")})
        _refuse_if_foreign(files.path, counts, is_first=not warehouse.has(table))
        if not done or None in counts:
            new = matched.filter(pc.field("outcome").is_null())
            warehouse.write(table, by_patient(new, size), replace=not done)
        matched.release()
    job.counts[f"encoding.{encoding}"] = {each: counts[each] for each in (TAKEN, CHANGED, MISSING, WAITING)}
    remarks = {
        MISSING: "notes have none",
        WAITING: "are for no stored note",
        CHANGED: "changed though their notes did not, and the stored ones stay",
    }
    said = "".join(f"; {counts[each]:,} {remark}" for each, remark in remarks.items() if counts[each])
    job.progress.say(f"{files.path}: {counts[TAKEN]:,} new vectors{said}")


def _versions(job: Job[JobSettings]) -> Dataset:
    """Reads the note versions that any row can see, with a hash of their content in place of it."""
    columns = [*dict(NOTE_FIELDS), "text", "digest", RUN]
    notes = scan_versions(job.engine, job.warehouse, NOTES, columns, ~pc.field("deleted"))

    def with_content(rows: pa.Table) -> pa.Table:
        rows = rows.filter(microseconds(rows["available_time"]) < microseconds(rows["replaced_at"]))
        has_text = mask(rows["text"].is_valid())  # or else it came annotated
        return with_columns(rows, content=np.where(has_text, quick_digest(rows, ["text"]), rows["digest"]))

    fields = [*NOTE_FIELDS, *((name, pa.int64()) for name in ("version", "content", RUN))]
    return notes.map(with_content, pa.schema(fields))


def _refuse_if_foreign(path: str, counts: Counter[str], *, is_first: bool) -> None:
    if is_first and not counts[TAKEN]:
        raise InputError(
            f"{path}: none of its {counts[WAITING]:,} ids is that of a stored note. Check that it spells them as the "
            "notes do, with their leading zeros."
        )
    if counts[CHANGED] > max(counts[SAME], _FEW_CHANGES):
        raise InputError(
            f"{path}: {counts[CHANGED]:,} of the {counts[CHANGED] + counts[SAME]:,} vectors that were read before have "
            "changed, so nothing was taken from it. Vectors from another model need a path of their own, or else "
            "`noterep drop` of the feature sets that read this one."
        )


def match(rows: pa.Table, done: int, run: int) -> Iterator[pa.Table]:
    """Gives the rows to store for some notes, and then a row with the `outcome` of each note.

    `rows` has those notes' versions, stored vectors and offered vectors. `done` is the last run whose versions have
    been read, or 0 if all must be stored anew.
    """
    vectors = as_array(rows["vector"])
    numbers, offsets = vectors.values.to_numpy(zero_copy_only=False), vectors.offsets.to_numpy()
    plain = rows.select(["note_id", "version", "content", "is_outdated", "ingested", "order", RUN])
    listed = with_columns(
        plain, since=microseconds(rows["available_time"]), place=np.arange(len(rows))
    ).to_pylist()
    for row in listed:
        row["vector"] = numbers[offsets[row["place"]] : offsets[row["place"] + 1]]
    chosen, outcomes = list[tuple[_Row, _Row, bool]](), list[str]()
    for _, own in groupby(listed, itemgetter("note_id")):
        of_note, outcome = _match_note(list(own), anew=not done)
        chosen += of_note
        outcomes += filter(None, [outcome])
    if chosen:
        yield with_columns(
            rows.take([version["place"] for version, _, _ in chosen]),
            vector=vectors.take([source["place"] for _, source, _ in chosen]),
            is_outdated=[is_outdated for _, _, is_outdated in chosen],
            ingested=[version[RUN] if version[RUN] > done else run for version, _, _ in chosen],
        )
    yield pa.table({"outcome": pa.array(outcomes, pa.string())})


def _match_note(rows: list[_Row], *, anew: bool) -> tuple[list[tuple[_Row, _Row, bool]], str | None]:
    """Finds the versions of a note that need a stored row, each with its vector's row and whether that is outdated."""
    versions = sorted((row for row in rows if row[RUN]), key=itemgetter("since", RUN))
    stored = sorted((row for row in rows if row["ingested"]), key=itemgetter("since", "ingested"))
    offered = max((row for row in rows if row["order"] is not None), key=itemgetter("order"), default=None)
    if not versions:
        return [], WAITING if offered else None
    made_from = {row["content"]: row for row in stored if not row["is_outdated"]}
    newest, outcome = versions[-1], None
    known = [row for row in stored if row["since"] <= newest["since"] or row["content"] == newest["content"]]
    if offered and any(_is_same(offered["vector"], row["vector"]) for row in known):
        outcome = SAME
    elif offered and newest["content"] in made_from:
        outcome = CHANGED
    elif offered:
        made_from[newest["content"]], outcome = offered, TAKEN
    elif not known:
        outcome = MISSING
    has_row = {} if anew else {row["version"]: row["is_outdated"] for row in stored}
    chosen = []
    for version in versions:
        if source := made_from.get(version["content"]):
            if has_row.get(version["version"], True):
                chosen.append((version, source, False))
        elif version["version"] not in has_row and (
            earlier := [row for row in stored if row["since"] <= version["since"]]
        ):
            chosen.append((version, earlier[-1], True))
    return chosen, outcome


def _is_same(one: np.ndarray, other: np.ndarray) -> bool:
    difference = one - other
    return bool(difference @ difference <= _NOISE**2 * (other @ other))
