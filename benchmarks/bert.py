"""BERT beside transformers, on one core. `small` times scoring; `large` first fine-tunes on the ADE corpus.

For the peer, install torch and transformers in an environment of their own, and pass --peer transformers=ITS_PYTHON.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from safetensors.numpy import save_file
from sklearn.metrics import f1_score
from tokenizers import Tokenizer

from benchmarks.annotation import prose
from benchmarks.harness import Comparison, Measurement, Options, measure_cpu
from noterep.core.arrays import mask, with_columns
from noterep.nn.bert.classifier import PairClassifier, Precision
from noterep.nn.bert.scoring import SURE, Scorer
from noterep.nn.learner import Schedule
from noterep.nn.loop import train_in_process
from noterep.timeline.rows import hashed_split

MINI_LM, BASE = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-cased"
PARAGRAPHS = {MINI_LM: 96, BASE: 20}
QUESTION = "Did the reaction appear after the drug was given?"
SCHEDULE = Schedule(batch_size=16, epochs=3, patience=2, seed=0)
# Our precision, and the peer's with whether it sorts by length.
_MATCHES = [
    ("bfloat16", ("float32", False)),
    ("bfloat16", ("float32", True)),
    ("float32", ("float32", True)),
    ("bfloat16", ("bfloat16", True)),
]


def run(options: Options) -> Iterator[Comparison]:
    os.environ.update(OMP_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1")  # as in a Spark task
    if options.data and "small" in options.sizes:
        for checkpoint in PARAGRAPHS:
            yield from _scoring(options, options.data, checkpoint, _untrained(checkpoint))
    if options.data and "large" in options.sizes:
        yield from _fine_tuning(options, options.data)


def run_transformers(python: Path | str, tasks: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    command = [python, "-P", Path(__file__).with_name("bert_transformers.py")]
    done = subprocess.run(command, input=json.dumps(tasks), text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def _untrained(checkpoint: str) -> PairClassifier:
    """Its classifier leans to one class, as a trained one does. Otherwise it would be unsure of every pair."""
    model = PairClassifier.from_checkpoint(checkpoint, classes=4, seed=0)
    return model.with_weights(model.weights | {"classifier.bias": np.array([3, 0, 0, 0], np.float32)})


def _scoring(options: Options, data: Path, checkpoint: str, model: PairClassifier) -> Iterator[Comparison]:
    texts = _paragraphs(model, data, PARAGRAPHS[checkpoint])
    questions = [QUESTION] * len(texts)
    encoded = model.encode(questions, texts)
    ours: dict[str, Measurement] = {}

    def score(precision: Precision) -> np.ndarray:
        return model.probabilities(model.encode(questions, texts), precision)

    precisions: tuple[Precision, ...] = ("float32", "bfloat16")
    for precision in precisions:
        model.probabilities(encoded[:2], precision)
        ours[precision] = measure_cpu(partial(score, precision))
    tokens = sum(map(len, encoded["token_ids"]))
    described = f"{checkpoint}: {len(texts)} real paragraphs, {tokens:,} tokens"
    if "transformers" not in options.peers:
        for own, timed in ours.items():
            yield Comparison(f"BERT, {own}", described, timed, remark="no --peer transformers=PYTHON")
        return

    save_file(model.weights, weights := options.scratch / "bert.safetensors")
    ways = list(dict.fromkeys(way for _, way in _MATCHES))
    task = {"checkpoint": checkpoint, "weights": str(weights), "pairs": [[QUESTION, text] for text in texts]}
    [results] = run_transformers(options.peers["transformers"], [task | {"ways": ways}])
    exact = np.array(results[0]["probabilities"])
    for own, way in _MATCHES:
        timed, theirs = ours[own], results[ways.index(way)]
        peer = f"transformers, {way[0]}, {'sorted by length' if way[1] else 'in order'}"
        remark = (
            f"ours {_agreement(timed.result, exact)}; theirs {_agreement(theirs['probabilities'], exact)}"
        )
        remark += f"; {np.sum(timed.result.max(axis=1) < SURE)} unsure"
        yield Comparison(f"BERT, {own}", described, timed, peer, Measurement(theirs["seconds"]), remark)


def _fine_tuning(options: Options, data: Path) -> Iterator[Comparison]:
    model = PairClassifier.from_checkpoint(MINI_LM, classes=4, seed=0)
    examples = _ade(model, data)
    training = measure_cpu(
        lambda: train_in_process(model.learner(model.usual_learning_rate), examples, SCHEDULE)
    )
    model = model.with_weights(training.result.weights)
    held_out = examples.filter(mask(examples["validation"]))
    relevant = model.probabilities(held_out)[:, 0] < 0.5
    remark = f"validation macro-F1 {f1_score(held_out['label'].to_numpy(), relevant, average='macro'):.3f}"
    described = f"{MINI_LM}: {len(examples) - len(held_out):,} ADE sentences"
    yield Comparison("BERT fine-tuning", described, training, remark=remark)
    yield from _precisions(model, held_out, data)
    yield from _scoring(options, data, MINI_LM, model)


def _precisions(model: PairClassifier, sentences: pa.Table, data: Path) -> Iterator[Comparison]:
    texts = _paragraphs(model, data, 256)
    scorer = Scorer(model.architecture, model.weights)
    for name, pairs in (
        ("sentences", sentences),
        ("paragraphs", model.encode([QUESTION] * len(texts), texts)),
    ):
        exact, rough = scorer.computed_in("float32", pairs), scorer.computed_in("bfloat16", pairs)
        timed = measure_cpu(partial(scorer.probabilities, pairs, "bfloat16"))
        remark = (
            f"{_agreement(timed.result, exact)}; without float32 for the unsure {_agreement(rough, exact)}"
        )
        remark += f"; {np.sum(rough.max(axis=1) < SURE)} unsure"
        yield Comparison("BERT, bfloat16", f"{len(pairs):,} held-out {name}", timed, remark=remark)


def _agreement(probabilities: Any, exact: np.ndarray) -> str:
    changed = np.sum(np.argmax(probabilities, axis=1) != exact.argmax(axis=1))
    return f"is within {np.abs(probabilities - exact).max():.1e} of float32, {changed} answers differ"


def _ade(model: PairClassifier, data: Path) -> pa.Table:
    """The sentences of the training and validation patients."""
    rows = pd.read_csv(data / "ade/notes.csv.gz", dtype=str).merge(pd.read_csv(data / "ade/answers.csv.gz"))
    rows["split"] = hashed_split(pa.array(rows["patient_id"].tolist())).to_pylist()
    rows = rows[rows["split"] != "test"]
    return with_columns(
        model.encode([QUESTION] * len(rows), rows["text"]),
        example=np.arange(len(rows)),
        validation=(rows["split"] == "validation").to_numpy(),
        label=(rows["answer"] == "yes").to_numpy(int),
        weight=np.where(rows["answer"] == "yes", 3.0, 1.0),
    )


def _paragraphs(model: PairClassifier, data: Path, count: int) -> list[str]:
    """The starts of random notes, of any length from 100 tokens to the limit."""
    random, notes = np.random.default_rng(0), prose(data)
    texts = notes.take(random.choice(len(notes), count, replace=False)).to_pylist()
    room = model.max_tokens - len(model.encode([QUESTION], [""])["token_ids"][0])
    tokenizer = Tokenizer.from_str(model.tokenizer_json)
    offsets = (tokenizer.encode(text, add_special_tokens=False).offsets for text in texts)
    return [
        text[: own[: random.integers(100, room, endpoint=True)][-1][1]]
        for text, own in zip(texts, offsets, strict=True)
    ]
