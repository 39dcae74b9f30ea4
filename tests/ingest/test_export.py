import errno
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from noterep.core import sorting
from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.evaluation import export
from noterep.features.exports import label_arrays, subject_ids, write_npz, write_word2vec
from noterep.features.vector_files import read_vectors
from noterep.warehouse import purge
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, vectors_of


@pytest.fixture(autouse=True)
def a_few_rows_at_once(monkeypatch):
    monkeypatch.setattr(sorting, "_BYTES_AT_ONCE", 600)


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


def test_a_bag_of_words_is_in_the_cohort_s_order(site, tmp_path):
    site.do("run", feature_sets="{bow: {kind: bow}}")
    site.do("export", "--out", tmp_path / "out", "--feature-set", "bow")
    bow = site.store.feature_set("bow")
    expected = [
        [0] * len(bow.tokens) if v is None else v.toarray().tolist() for v in bow.features()["vector"]
    ]
    assert sparse.load_npz(tmp_path / "out/bow/features.npz").toarray().tolist() == expected
    assert np.load(tmp_path / "out/bow/features.npz")["tokens"].tolist() == bow.tokens
    vectors = pq.read_table(tmp_path / "out/bow/features.parquet")["vector"].to_pylist()
    assert [v["values"] if v else [] for v in vectors] == [list(filter(None, row)) for row in expected]


def test_rows_come_in_order_a_few_at_a_time(tmp_path):
    places = np.random.default_rng(0).permutation(500)
    parts = [(some, pa.table({"n": some})) for some in np.split(places, [0, 7, 7, 90, 200, 499])]
    rows = sorting.SortedOnDisk(parts, parts[0][1].schema, tmp_path)
    assert pa.concat_tables(rows)["n"].to_pylist() == list(range(500))
    assert max(part.nbytes for part in rows) <= 600


def files_in(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def once_before(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def assert_is_an_export_without(patient, site, out):
    site.do("export", "--out", site.folder / "calm")
    assert files_in(out) == files_in(site.folder / "calm")
    assert set(np.load(out / "glove/features.npz")["patient_id"]) == {*PATIENTS, "nobody"} - {patient}


@pytest.mark.parametrize("step", ["_labels", "_in_order_of", "_write_concept_vectors"])
def test_an_erasure_in_the_middle_makes_it_start_again(site, tmp_path, monkeypatch, capsys, step):
    (site.folder / "erase.txt").write_text(PATIENTS[0])
    once_before(monkeypatch, export, step, lambda: site.do("erase", "--patients", site.folder / "erase.txt"))
    site.do("export", "--out", tmp_path / "out")
    assert capsys.readouterr().err.count("MEDS needs") == 1
    assert_is_an_export_without(PATIENTS[0], site, tmp_path / "out")


def test_files_may_vanish_between_an_erasure_s_two_publishes(site, tmp_path, monkeypatch):
    (site.folder / "erase.txt").write_text(PATIENTS[0])
    rewrite, stream, delete = purge._rewrite, Warehouse.stream, purge._delete_unlisted_files

    def export_meanwhile(warehouse, table, erased, buckets):
        """The export lists the features' files, and the purge then replaces them."""

        def listed_and_purged(*arguments):
            monkeypatch.setattr(Warehouse, "stream", stream)
            rows = stream(*arguments)
            rewrite(warehouse, table, erased, buckets)
            delete(warehouse, [table])
            return rows

        if table.endswith("/features"):
            once_before(
                monkeypatch,
                export,
                "_in_order_of",
                lambda: monkeypatch.setattr(Warehouse, "stream", listed_and_purged),
            )
            site.do("export", "--out", tmp_path / "out")
        rewrite(warehouse, table, erased, buckets)

    monkeypatch.setattr(purge, "_rewrite", export_meanwhile)
    site.do("erase", "--patients", site.folder / "erase.txt")
    assert_is_an_export_without(PATIENTS[0], site, tmp_path / "out")


def test_a_failed_export_leaves_the_earlier_one_as_it_was(site, tmp_path, monkeypatch, capsys):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    site.do("export", "--out", out := tmp_path / "out")
    before = files_in(out)
    with monkeypatch.context() as patches:
        patches.setattr(export, "write_word2vec", full_disk)
        site.do("export", "--out", out, evaluation__tasks="[admission]", expect=2)
    assert "No space left" in capsys.readouterr().err
    next(site.warehouse.glob("feature_sets/glove/v1/features/*.parquet")).unlink()
    site.do("export", "--out", out, evaluation__tasks="[admission]", expect=2)
    assert "A file was missing" in capsys.readouterr().err
    assert files_in(out) == before


def test_a_sparse_matrix_loads_in_scipy_with_its_empty_rows(tmp_path):
    vectors = [
        None,
        {"size": 3, "indices": [2], "values": [5.0]},
        None,
        {"size": 3, "indices": [0], "values": [1.0]},
    ]
    features = pa.table({"n_notes": [0, 1, 0, 1], "vector": vectors})
    labels = pa.table(
        {"patient_id": list("abcd"), "split": ["train"] * 4, "index_time": pa.array([0] * 4, TIME)}
    )
    parts = [features[:1], features[1:3], features[3:]]
    write_npz(tmp_path / "f.npz", label_arrays(labels, [], "Asia/Tokyo"), parts, sparse=True)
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
