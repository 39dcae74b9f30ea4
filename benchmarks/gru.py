"""Training the GRU at the paper's size, beside a padded Keras model and PyTorch (`--peer torch=PYTHON`)."""

import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.gru_batches import BATCH, CATEGORIES, DIM, MAX_NOTES, UNITS, WARM_UP, WORDS, read_batches
from benchmarks.harness import Comparison, Measurement, Options
from noterep.features.kinds.gru.learner import CodeLearner, Shape
from noterep.nn.backend import keras, ops
from noterep.nn.step import Steps
from noterep.synthetic.concepts import make_concepts, vocabulary_size
from noterep.synthetic.tables import Block

# Patients' whole records, with the paper's mean of 24 notes, or only their last few notes.
MOST_NOTES = {"small": 8, "large": MAX_NOTES}
BATCHES = WARM_UP + 20
PAPER_PATIENTS = 115_232


def run(options: Options) -> Iterator[Comparison]:
    for size in options.sizes:
        path = options.scratch / f"gru-{size}.npz"
        described = _write_batches(path, MOST_NOTES[size])
        batches = read_batches(path)
        ours = _time(_ours(batches), len(batches))
        rate = f"{(len(batches) - WARM_UP) * BATCH / ours.seconds:,.0f} patients a second"
        yield Comparison(
            "GRU training", described, ours, "padded Keras", _time(_padded(batches), len(batches)), rate
        )
        if python := options.peers.get("torch"):
            command = [str(python), "-m", "benchmarks.gru_torch", str(path)]
            theirs = Measurement(float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
            yield Comparison("GRU training", described, ours, "PyTorch", theirs)


def _write_batches(path: Path, most_notes: int) -> str:
    mentions = pa.concat_tables(
        Block(range(BATCHES * BATCH), make_concepts(vocabulary_size(PAPER_PATIENTS)), seed=1).mentions()
    )
    frame = mentions.to_pandas().astype({"patient_id": str, "note_id": str})
    frame["token"] = frame.groupby(["concept_id", "negated", "family", "uncertain"], observed=True).ngroup()
    frame["token"] = np.random.default_rng(0).permutation(WORDS).astype(np.int32)[frame["token"] % WORDS]
    notes = frame.groupby(["patient_id", "note_id"])["token"].unique().groupby("patient_id").tail(most_notes)
    n_notes = notes.groupby("patient_id").size().to_numpy()
    labels = (np.random.default_rng(0).random((len(n_notes), CATEGORIES)) < 0.02).astype(np.float32)
    sizes = notes.map(len).to_numpy()
    np.savez(path, tokens=np.concatenate(notes.to_list()), note_sizes=sizes, n_notes=n_notes, labels=labels)
    return (
        f"{BATCHES - WARM_UP} batches; {n_notes.mean():.0f} notes a patient, {sizes.mean():.0f} tokens a note"
    )


def _time(step: Callable[[int], object], batches: int) -> Measurement:
    for number in range(batches):
        if number == WARM_UP:
            start = time.perf_counter()
        step(number)
    return Measurement(time.perf_counter() - start)


def _ours(batches: list) -> Callable[[int], object]:
    learner = CodeLearner(Shape(WORDS, DIM, UNITS, CATEGORIES), {}, dropout=0.2, learning_rate=0.001)
    tables = [
        pa.table({"notes": patients, "categories": [*map(np.flatnonzero, labels)]})
        for patients, labels in batches
    ]
    steps = Steps(*learner.build(len(batches)), learner.collate(tables[0]), ranks=1)
    return lambda number: steps.train(learner.collate(tables[number]), 1 / BATCH)


def _padded(batches: list) -> Callable[[int], object]:
    """Padded to the batch's own longest history and note. A note is padded with its first token."""
    tokens, mask = keras.Input((None, None), dtype="int32"), keras.Input((None,), dtype="bool")
    notes = keras.layers.Dropout(0.2)(ops.max(keras.layers.Embedding(WORDS, DIM)(tokens), axis=2))
    state = keras.layers.Dropout(0.2)(keras.layers.GRU(UNITS)(notes, mask=mask))
    model = keras.Model([tokens, mask], keras.layers.Dense(CATEGORIES)(state))
    model.compile(keras.optimizers.RMSprop(), keras.losses.BinaryCrossentropy(from_logits=True))

    def step(number: int) -> object:
        patients, labels = batches[number]
        longest = max(len(note) for patient in patients for note in patient)
        padded = np.zeros((len(patients), max(map(len, patients)), longest), np.int32)
        for row, patient in enumerate(patients):
            for position, note in enumerate(patient):
                padded[row, position], padded[row, position, : len(note)] = note[0], note
        is_note = np.arange(padded.shape[1]) < np.array([*map(len, patients)])[:, None]
        return model.train_on_batch([padded, is_note], labels)

    return step
