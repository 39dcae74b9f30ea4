import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.features.exports import as_arrays, subject_ids, write_word2vec
from noterep.features.vector_files import read_vectors
from tests.hospital import vectors_of


def test_every_format_holds_the_same_rows(fitted, tmp_path):
    before = fitted.files()
    fitted.do(
        "export",
        "--out",
        tmp_path,
        evaluation__tasks="[sick, admission]",
        cohort__horizon="5d",
        cohort__data_end="2024-02-04",
    )
    assert fitted.files() == before
    rows = fitted.glove().features().merge(fitted.store.table("cohort"))
    seen = rows["n_notes"] > 0
    # From the 31st the horizon passes the data's end.
    admitted = [None if time.day == 31 else False for time in rows["index_time"]]

    features, labels = (
        pq.read_table(tmp_path / "glove/features.parquet"),
        pq.read_table(tmp_path / "labels.parquet"),
    )
    assert features.drop_columns(["n_notes", "vector"]).equals(labels)
    assert (labels["sick"].to_pylist(), labels["admission"].to_pylist()) == (rows["sick"].tolist(), admitted)
    assert features["vector"].to_pylist() == [None if v is None else v.tolist() for v in rows["vector"]]

    arrays = np.load(tmp_path / "glove/features.npz")
    assert (arrays["X"][seen] == np.stack(rows["vector"][seen])).all()
    assert np.isnan(arrays["X"][~seen]).all()
    np.testing.assert_array_equal(arrays["y"], np.array([rows["sick"], admitted], float).T)
    for name in ("patient_id", "index_time", "split", "n_notes"):
        assert (arrays[name] == rows[name]).all()

    meds = pq.read_table(tmp_path / "meds/labels/admission/0.parquet")
    types = {"subject_id": pa.int64(), "prediction_time": pa.timestamp("us"), "boolean_value": pa.bool_()}
    assert (meds.schema, len(meds)) == (pa.schema(types), admitted.count(False))
    parts = ["labels/sick/0", "metadata/patient_ids", "metadata/subject_splits"]
    sick, patients, splits = (pd.read_parquet(tmp_path / f"meds/{part}.parquet") for part in parts)
    back = sick.merge(patients).merge(splits).sort_values(["patient_id", "prediction_time"])
    assert back["boolean_value"].tolist() == rows["sick"].tolist()
    assert back["prediction_time"].tolist() == rows["index_time"].tolist()
    assert back["split"].tolist() == rows["split"].replace("test", "held_out").tolist()

    concepts = vectors_of(fitted.glove())
    read = read_vectors(str(tmp_path / "glove/concept_vectors.txt"), concepts)
    assert all((read[token] == vector).all() for token, vector in concepts.items())


def test_only_what_is_asked_for_is_written(fitted, tmp_path, capsys):
    fitted.do("export", "--out", tmp_path, "--format", "word2vec", "--feature-set", "glove")
    assert [path.name for path in tmp_path.rglob("*.*")] == ["concept_vectors.txt"]
    for extra, message in [
        ([fitted.warehouse / "out"], "inside the warehouse"),
        ([tmp_path / "glove/concept_vectors.txt"], "Cannot write to"),
        ([tmp_path, "--feature-set", "typo"], "no feature set typo"),
    ]:
        fitted.do("export", "--out", *extra, expect=2)
        assert message in capsys.readouterr().err


def test_a_sparse_matrix_loads_in_scipy_with_its_empty_rows(tmp_path):
    vectors = [
        None,
        {"size": 3, "indices": [2], "values": [5.0]},
        None,
        {"size": 3, "indices": [0], "values": [1.0]},
    ]
    columns = {"patient_id": list("abcd"), "split": ["train"] * 4, "n_notes": [0, 1, 0, 1], "vector": vectors}
    np.savez(
        tmp_path / "f.npz",
        **as_arrays(pa.table(columns | {"index_time": pa.array([0] * 4, TIME)}), [], "Asia/Tokyo"),
    )
    assert sparse.load_npz(tmp_path / "f.npz").toarray().tolist() == [
        [0, 0, 0],
        [0, 0, 5],
        [0, 0, 0],
        [1, 0, 0],
    ]
    assert np.load(tmp_path / "f.npz")["index_time"][0] == np.datetime64("1970-01-01T09")


@pytest.mark.parametrize(
    ("ids", "are_numbers"),
    [(["7", "-1", str(2**63 - 1)], True), (["7", "007"], False), (["7", str(2**63)], False)],
)
def test_meds_keeps_ids_only_if_numbers_tell_them_apart(ids, are_numbers):
    subjects, are_ids = subject_ids(pa.array(ids))
    assert (are_ids, list(map(str, subjects.to_pylist())) == ids) == (are_numbers, are_numbers)
    assert len(set(subjects.to_pylist())) == len(ids)


def test_a_token_with_a_space_stays_one_word():
    file = io.BytesIO()
    write_word2vec(["chest pain"], np.array([[0.5, -1]], np.float32), file)
    assert file.getvalue() == b"1 2\nchest_pain 0.5 -1\n"
    with pytest.raises(InputError, match="differ only by a space"):
        write_word2vec(["a b", "a_b"], np.zeros((2, 1)), file)
