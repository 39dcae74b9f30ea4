"""GloVe and `fit` beside Stanford's C tools: `--peer glove=FOLDER`, the folder of its programs, built with -Ofast.

Both get the same two orderings of the same notes and the same vocabulary, so they count the same matrix.
"""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from benchmarks.commands import ALL_NOTES, fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Measurement, Options, measure
from noterep.core.arrays import as_array
from noterep.core.hashing import hash_strings
from noterep.core.threads import available_cores
from noterep.core.tokens import distinct_sorted, look_up
from noterep.features.cooccurrence import ORDERINGS, count_pairs, shuffle_notes
from noterep.features.kinds.glove.trainer import train_glove
from noterep.features.versions import read_vocabulary, version_table
from noterep.warehouse.reader import Warehouse

TRAINING_NOTES = {"small": 10_000, "large": 100_000}
DIM, WINDOW, ITERATIONS, TIMED_ITERATIONS = 300, 10, 25, 2
PAPERS_GLOVE = "feature_sets={glove: {kind: glove, x_max: 100}}"  # as Stanford's tools are run
_CELL = np.dtype([("row", "i4"), ("column", "i4"), ("count", "f8")])


def run(options: Options) -> Iterator[Comparison]:
    tools = options.peers.get("glove")
    for size in options.sizes:
        yield from _fit(options, TRAINING_NOTES[size], tools)
    if tools and options.data:
        for size in options.sizes:
            yield _loss_on_real_text(options.data, tools, options.scratch / "stanford", words=size == "large")


def _fit(options: Options, training_notes: int, tools: Path | None) -> Iterator[Comparison]:
    config = fresh_hospital(options, round(training_notes / 0.6))
    time_command(options, noterep("ingest", config, ALL_NOTES))
    ours = time_command(options, noterep("fit", config, [*ALL_NOTES, PAPERS_GLOVE]))
    warehouse = Warehouse(str(config.with_name("warehouse")))
    tokens = as_array(read_vocabulary(warehouse, warehouse.state.run)["token"])
    patients = warehouse.read(version_table("glove", 1, "training_rows"))["patient_id"]
    notes = warehouse.read("note_tokens", ["note_id", "tokens"], pc.field("patient_id").isin(patients))
    described = f"{len(notes):,} training notes, {len(tokens):,} tokens"
    if tools is None:
        yield Comparison("fit", described, ours.whole, remark="no --peer glove=FOLDER")
        return

    folder = options.scratch / "stanford"
    _write_corpus(folder, *look_up(notes["tokens"], tokens), hash_strings(notes["note_id"]))
    counting, shuffling = measure(lambda: _count(tools, folder)), measure(lambda: _shuffle(tools, folder))
    timed = measure(lambda: _train(tools, folder, TIMED_ITERATIONS))
    training = Measurement(timed.result * ITERATIONS, timed.peak_bytes)
    described += f", {(folder / 'cells.bin').stat().st_size / _CELL.itemsize / 1e6:.0f} M cells"
    scaled = f"theirs is {TIMED_ITERATIONS} iterations, scaled to {ITERATIONS}"
    steps = [ours.steps[name] for name in ("Choosing the vocabulary", "Counting co-occurrences")]
    our_counting = Measurement(
        sum(step.seconds for step in steps), max(step.peak_bytes or 0 for step in steps)
    )
    yield Comparison(
        "counting",
        described,
        our_counting,
        "vocab_count, cooccur",
        counting,
        "ours starts from Delta",
    )
    yield Comparison("GloVe", described, ours.steps["Training GloVe"], "glove", training, scaled)
    everything = Measurement(
        counting.seconds + shuffling.seconds + training.seconds,
        max(step.peak_bytes or 0 for step in (counting, shuffling, training)),
    )
    yield Comparison(
        "fit", described, ours.whole, "all four tools", everything, "ours is the whole process, with MLflow"
    )


def _loss_on_real_text(data: Path, tools: Path, folder: Path, *, words: bool) -> Comparison:
    """On the notes' concepts, or on all of their words."""
    from noterep import Annotator
    from noterep.ingest.blocks import read_table
    from noterep.text.mentions import distinct_tokens

    notes = read_table(str(data / "prose/notes.csv.gz"), ["note_id", "text"])
    lists = distinct_tokens(
        Annotator.from_file(data / "prose/lexicon.tsv.gz").annotate_batch(as_array(notes["text"]))
    )
    if words:
        lists = distinct_sorted(pc.split_pattern_regex(pc.utf8_lower(notes["text"]), "[^a-z]+"))
    found, counts = lists.flatten().value_counts().flatten()
    tokens = found.filter(counts.to_numpy() >= (5 if words else 2))
    tokens = tokens.take(np.argsort(hash_strings(tokens)))
    corpus = *look_up(lists, tokens), hash_strings(notes["note_id"])
    stripes = [(stripe, cells.pack()) for stripe, cells in count_pairs(*corpus, len(tokens), WINDOW)]
    ours = measure(lambda: train_glove(stripes, len(tokens), dim=DIM, window=WINDOW), repeats=2)

    _write_corpus(folder, *corpus)
    _count(tools, folder)
    _shuffle(tools, folder)
    theirs = Measurement(_train(tools, folder, ITERATIONS) * ITERATIONS)
    cells = np.fromfile(folder / "cells.bin", _CELL)
    our_ids = np.loadtxt(folder / "vocabulary.txt", int)[:, 0]
    sides = ours.result.words, ours.result.contexts
    our_loss = _full_loss(cells, *(np.c_[side.vectors[:, :DIM], side.biases][our_ids] for side in sides))
    their_loss = _full_loss(cells, *np.fromfile(folder / "vectors.bin").reshape(2, -1, DIM + 1))
    remark = f"both ran to the end: loss {our_loss:.6f} against {their_loss:.6f} ({our_loss / their_loss - 1:+.2%})"
    unit = "words" if words else "tokens"
    described = f"{len(notes):,} real notes, {len(tokens):,} {unit}, {len(cells) / 1e6:.1f} M cells"
    return Comparison("GloVe", described, Measurement(ours.seconds), "glove", theirs, remark)


def _full_loss(cells: np.ndarray, words: np.ndarray, contexts: np.ndarray) -> float:
    rows, columns = cells["row"] - 1, cells["column"] - 1
    predicted = (words[:, :-1] @ contexts[:, :-1].T)[rows, columns] + words[rows, -1] + contexts[columns, -1]
    weights = np.minimum(cells["count"] / 100, 1) ** 0.75
    return float(np.mean(0.5 * weights * (predicted - np.log(cells["count"])) ** 2))


def _write_corpus(folder: Path, offsets: np.ndarray, token_ids: np.ndarray, seeds: np.ndarray) -> None:
    folder.mkdir(exist_ok=True)
    with (folder / "corpus.txt").open("w") as corpus:
        for ordering in range(ORDERINGS):
            for note in np.split(shuffle_notes(offsets, token_ids, seeds, ordering), offsets[1:-1]):
                print(*note.tolist(), file=corpus)


def _pipe(folder: Path, source: str, command: list[object], target: str) -> None:
    with (folder / source).open("rb") as stdin, (folder / target).open("wb") as stdout:
        subprocess.run(
            list(map(str, command)),
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            check=True,
        )


def _count(tools: Path, folder: Path) -> None:
    _pipe(folder, "corpus.txt", [tools / "vocab_count", "-min-count", 1], "vocabulary.txt")
    _pipe(
        folder,
        "corpus.txt",
        [tools / "cooccur", "-vocab-file", "vocabulary.txt", "-window-size", WINDOW, "-memory", 4],
        "cells.bin",
    )


def _shuffle(tools: Path, folder: Path) -> None:
    _pipe(folder, "cells.bin", [tools / "shuffle", "-memory", 4, "-seed", 1], "shuffled.bin")


def _train(tools: Path, folder: Path, iterations: int) -> float:
    """Seconds for one iteration, leaving out the time to start and to save."""
    settings = {
        "input-file": "shuffled.bin",
        "vocab-file": "vocabulary.txt",
        "save-file": "vectors",
        "binary": 1,
        "seed": 1,
    }
    settings |= {
        "vector-size": DIM,
        "iter": iterations,
        "x-max": 100,
        "alpha": 0.75,
        "threads": available_cores(),
    }
    command = [
        str(tools / "glove"),
        *(str(part) for key, value in settings.items() for part in (f"-{key}", value)),
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        marks = [
            time.perf_counter()
            for line in process.stderr or ()
            if line.startswith("alpha:") or "iter:" in line
        ]
    return (marks[-1] - marks[0]) / iterations
