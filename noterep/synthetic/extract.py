"""Writes a synthetic hospital as an extract that `noterep run` takes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml
from pyarrow import csv

from noterep.core.arrays import as_array
from noterep.core.errors import InputError
from noterep.synthetic.concepts import Concepts, make_concepts, vocabulary_size
from noterep.synthetic.folder import ExtractFolder
from noterep.synthetic.patients import HORIZON_DAYS, LOOKBACK_DAYS
from noterep.synthetic.reactions import write_reactions
from noterep.synthetic.summaries import write_summaries
from noterep.synthetic.tables import Block

PATIENTS_PER_PART = 2_048  # about 50,000 notes
MOST_THREADS = 8  # each holds a part in memory
PAPER_MIN_NOTES = 50
CONFIG, COHORT, LEXICON, MAY_TREAT = "config.yaml", "cohort.csv", "lexicon.tsv", "may_treat.txt"
SUMMARIES, ANSWERS = "notes/summaries.parquet", "answers.csv"
USUAL_SUMMARIES = 400
# The smallest BERT, read a sentence at a time, learns the summaries on two cores.
ENCODER = "google/bert_uncased_L-2_H-128_A-2"
ADR = {
    "encoder": ENCODER,
    "paragraph_sentences": 1,
    "irrelevant_per_answer": 3,
    "learning_rate": 0.0004,
    "batch_size": 32,
    "epochs": 4,
}


@dataclass(frozen=True)
class Extract:
    config: Path
    patients: int
    notes: int
    events: int
    cohort_rows: int
    concepts: int


@dataclass(frozen=True)
class _Part:
    patients: int
    notes: int
    events: int
    cohort: pa.Table


def write_extract(
    out: Path,
    patients: int,
    *,
    annotated: bool = False,
    summaries: int = 0,
    reactions: bool = False,
    seed: int = 0,
    on_progress: Callable[[int], None] | None = None,
) -> Extract:
    """Writes a hospital into `out`, over any earlier one. `on_progress` gets the patients just done.

    In prose, up to `summaries` of the first part's patients also get a discharge summary with Naranjo answers.
    With `reactions`, some patients get a note of an adverse drug reaction, among which a signal is planted.
    """
    if patients < 1:
        raise InputError(f"patients must be at least 1, not {patients}.")
    if seed < 0:
        raise InputError(f"seed must be at least 0, not {seed}.")
    if annotated:
        summaries, reactions = 0, False
    try:
        return _write(out, patients, annotated, summaries, reactions, seed, on_progress)
    except OSError as error:
        raise InputError(f"Cannot write the extract to {out}: {error.strerror or error}.") from error


def _write(
    out: Path,
    patients: int,
    annotated: bool,
    summaries: int,
    reactions: bool,
    seed: int,
    on_progress: Callable[[int], None] | None,
) -> Extract:
    folder = ExtractFolder(out)
    prose_only, annotated_only = ["notes", LEXICON], ["mentions"]
    needed, unneeded = (annotated_only, prose_only) if annotated else (prose_only, annotated_only)
    (needed if summaries else unneeded).append(ANSWERS)
    folder.clear([CONFIG, COHORT, MAY_TREAT, "events", *needed], unneeded)

    concepts = make_concepts(vocabulary_size(patients))
    blocks = [range(patients)[first:][:PATIENTS_PER_PART] for first in range(0, patients, PATIENTS_PER_PART)]
    notes = events = cohort_rows = 0
    pool = ThreadPoolExecutor(min(pa.cpu_count(), MOST_THREADS))
    try:
        with folder.writing(COHORT) as path, path.open("wb") as cohort:
            for part in pool.map(partial(_write_part, folder, concepts, annotated, reactions, seed), blocks):
                csv.write_csv(part.cohort, cohort, _plain_text(",", header=cohort.tell() == 0))
                notes += part.notes
                events += part.events
                cohort_rows += len(part.cohort)
                if on_progress:
                    on_progress(part.patients)
    finally:
        pool.shutdown(cancel_futures=True)

    if summaries:
        notes += _write_summaries(folder, Block(blocks[0], concepts, seed), summaries, seed)
    if not annotated:
        with folder.writing(LEXICON) as path:
            csv.write_csv(concepts.lexicon(), path, _plain_text("\t"))
    with folder.writing(MAY_TREAT) as path:
        path.write_text("".join(f"{drug}:{disease},\n" for drug, disease in concepts.may_treat()))
    with folder.writing(CONFIG) as path:  # last, so that half an extract cannot be run
        path.write_text(
            _config(
                patients, annotated, seed, with_answers=summaries > 0, with_adr=summaries > 0 or reactions
            )
        )
    return Extract(out / CONFIG, patients, notes, events, cohort_rows, len(concepts.ids))


def _write_part(
    folder: ExtractFolder, concepts: Concepts, annotated: bool, reactions: bool, seed: int, patients: range
) -> _Part:
    block = Block(patients, concepts, seed)
    name = f"part-{patients.start // PATIENTS_PER_PART:05d}.parquet"
    source, row_groups = ("mentions", block.mentions()) if annotated else ("notes", block.notes())
    with folder.writing(f"{source}/{name}") as path:
        _write_row_groups(row_groups, path)
    notes = block.note_count
    if reactions:
        notes += len(stated := write_reactions(block.treatments(), seed))
        with folder.writing(f"notes/reactions-{name}") as path:
            pq.write_table(stated, path, compression="zstd")
    events = block.events()
    with folder.writing(f"events/{name}") as path:
        pq.write_table(events, path, compression="zstd")
    return _Part(len(patients), notes, len(events), block.cohort())


def _write_summaries(folder: ExtractFolder, block: Block, answered: int, seed: int) -> int:
    """Writes discharge summaries and the answers of `answered` of them, and gives the number of summaries.

    A quarter as many again have no answers, so that the worklist has something to review.
    """
    notes, answers = write_summaries(block.discharges(answered + answered // 4), seed)
    answers = answers.filter(pc.is_in(answers["note_id"], as_array(notes["note_id"][:answered])))
    with folder.writing(SUMMARIES) as path:
        pq.write_table(notes, path, compression="zstd")
    with folder.writing(ANSWERS) as path:
        csv.write_csv(answers, path, _plain_text(","))
    return len(notes)


def _write_row_groups(row_groups: Iterator[pa.Table], path: Path) -> None:
    first = next(row_groups)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for row_group in row_groups:
            writer.write_table(row_group)


def _plain_text(delimiter: str, header: bool = True) -> csv.WriteOptions:
    return csv.WriteOptions(include_header=header, delimiter=delimiter, quoting_style="none")


def _config(patients: int, annotated: bool, seed: int, *, with_answers: bool, with_adr: bool) -> str:
    source = "mentions" if annotated else "notes"
    config = {
        "warehouse": "warehouse",
        "sources": {source: {"path": source}, "events": {"path": "events"}}
        | ({"answers": {"path": ANSWERS}} if with_answers else {}),
        **({} if annotated else {"lexicon": {"path": LEXICON}}),
        "cohort": {"path": COHORT, "lookback": f"{LOOKBACK_DAYS}d", "horizon": f"{HORIZON_DAYS}d"},
        "vocabulary": {"min_notes": min(max(patients // 200, 2), PAPER_MIN_NOTES)},
        "feature_sets": {"glove": {"kind": "glove"}},
        **({"adr": ADR} if with_adr else {}),
    }
    heading = f"# A synthetic hospital of {patients:,} patients, from seed {seed}.\n"
    return heading + yaml.safe_dump(config, sort_keys=False, default_flow_style=None)
