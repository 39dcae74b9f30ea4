from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.core.tokens import SEPARATOR
from noterep.features.embedded import Embedded
from noterep.features.explain import _by_leaving_out, contributions, vector_of
from noterep.features.kinds.concat import Concat
from noterep.features.vectors import featurize
from noterep.timeline import windows
from noterep.timeline.rows import hashed_split, with_splits
from tests.naive import assert_same_vector, day, pooled

LOOKBACK = timedelta(days=10)
TOKENS = [f"t{number}" for number in range(30)]


def random_case(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    model = Embedded(pa.array(TOKENS[:20]), rng.normal(size=(20, 7)).astype(np.float32))
    notes = [
        {
            "note_id": f"n{number}",
            "patient_id": f"p{min(rng.integers(12), 5)}",
            "note_time": day(written := int(rng.integers(30))),
            "available_time": day(written + int(rng.choice([0, 0, 4]))),
            "tokens": sorted(rng.choice(TOKENS, rng.integers(5), replace=False)),
        }
        for number in range(150)
    ]
    joined = [note | {"tokens": SEPARATOR.join(note["tokens"])} for note in notes]
    table = pa.Table.from_pylist(joined).append_column("replaced_at", pa.nulls(len(notes), TIME))
    rows = [
        {"patient_id": f"p{rng.integers(1, 8)}", "index_time": day(int(rng.integers(35)))}
        for _ in range(n_rows)
    ]
    return model, notes, windows.Windows(pa.Table.from_pylist(rows), table, LOOKBACK)


@pytest.mark.parametrize("seed", range(6))
def test_pooling_equals_the_naive_one(seed, monkeypatch):
    monkeypatch.setattr(windows, "_ROWS_AT_ONCE", [7, 2048][seed % 2])
    model, notes, case = random_case(seed)
    rows = pa.concat_tables(featurize(case, model)).to_pandas()
    assert rows["patient_id"].tolist() == case.rows["patient_id"].to_pylist()
    for row in rows.itertuples():
        own = [note for note in notes if note["patient_id"] == row.patient_id]
        seen = [n["tokens"] for n in own if n["available_time"] <= row.index_time < n["note_time"] + LOOKBACK]
        assert_same_vector(row, pooled(seen, dict(zip(TOKENS, model.vectors, strict=False))))


def one_history(model, case):
    rows = pa.table({"patient_id": ["p5"], "index_time": [day(20)]})
    return next(windows.Windows(rows, case.notes, LOOKBACK).histories(model.tokens))[1]


@pytest.mark.parametrize("seed", range(3))
def test_contributions_add_up_to_the_score(seed):
    first, _, case = random_case(seed)
    for model in (first, Concat((first, Embedded(pa.array(TOKENS[10:]), first.vectors[:, :3].copy())))):
        history = one_history(model, case)
        vector = vector_of(model, history)
        weights = np.random.default_rng(seed).normal(size=len(vector))
        assert contributions(model, history, weights).sum() == pytest.approx(weights @ vector, abs=1e-5)


def test_leaving_out_equals_computing_without_each_token():
    model, _, case = random_case(0)
    history, weights, ids = one_history(model, case), np.arange(21.0), np.arange(20, dtype=np.int32)
    without = [
        weights @ vector_of(model, history.renumbered(np.where(ids == token, -1, ids))) for token in ids
    ]
    expected = weights @ vector_of(model, history) - np.array(without)
    np.testing.assert_allclose(_by_leaving_out(model, history, weights), expected, atol=1e-4)


def test_splits_are_60_10_30_and_never_change():
    splits = hashed_split(pa.array([f"p{number}" for number in range(20_000)])).to_pylist()
    assert [splits.count(name) / 20_000 for name in ("train", "validation", "test")] == pytest.approx(
        [0.6, 0.1, 0.3], abs=0.01
    )
    assert "".join(name[1] for name in splits[:20]) == "arererrrrrrerrrrrerr"


def test_a_patient_has_one_split():
    rows = pa.table({"patient_id": ["a", "a", "b"], "split": [None, "validation", None]})
    assert with_splits(rows)["split"].to_pylist() == [
        "validation",
        "validation",
        hashed_split(pa.array(["b"]))[0].as_py(),
    ]
    with pytest.raises(InputError, match="1 patients in more than one split"):
        with_splits(pa.table({"patient_id": ["a", "a"], "split": ["train", "test"]}))
