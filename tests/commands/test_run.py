from dataclasses import astuple, replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake

import noterep
from tests.hospital import PATIENTS, Site, assert_naive_features, assert_same_frames, first_notes
from tests.marks import exhaustive_on_spark
from tests.naive import Row, day

LOOKBACK = timedelta(days=20)


@pytest.mark.spark35
def test_one_row_for_each_cohort_row_equal_to_the_naive_vector(engine, fitted):
    features = fitted.glove().features()
    assert list(features.columns) == ["patient_id", "index_time", "split", "fitted_on", "n_notes", "vector"]
    expected = sorted(
        (row["patient_id"], row["index_time"].replace(tzinfo=None), row["split"]) for row in fitted.cohort
    )
    assert list(features.iloc[:, :3].itertuples(index=False, name=None)) == expected
    assert features["n_notes"].tolist()[:2] == [0, 0]
    assert "cough:negated" in set(fitted.glove().concept_vectors()["token"])
    assert_naive_features(fitted.store, fitted.glove(), LOOKBACK)


@pytest.mark.spark35
def test_tables_open_without_spark_and_their_logs_name_nobody(engine, fitted):
    tables = fitted.delta_tables()
    assert (
        len(tables["notes"]),
        len(tables["feature_sets/glove/v1/features"]),
        len(tables["cooccurrence"]),
    ) == (120, 26, 1)
    assert {DeltaTable(fitted.warehouse / table).protocol().min_reader_version for table in tables} == {1}
    assert [
        path for path in fitted.files_with(*PATIENTS, "old1", "fever") if "_delta_log" in path.parts
    ] == []


@pytest.mark.slow
@pytest.mark.spark35
def test_spark_s_own_delta_reads_the_tables(fitted, spark, tmp_path):
    features = spark.read.format("delta").load(
        str(fitted.copy_to(tmp_path / "site").warehouse / "feature_sets/glove/v1/features")
    )
    assert features.where("_run = 1 AND _bucket >= 0 AND size(vector) = 24").count() == len(
        fitted.glove().features().dropna()
    )


@pytest.mark.slow
@exhaustive_on_spark
def test_a_cohort_s_labels_may_change_and_it_may_be_a_delta_table(engine, site, spark):
    rows = [(row["patient_id"], row["index_time"], row["split"], True) for row in site.cohort]
    frame = spark.createDataFrame(rows, ["Patient ID", "index_time", "split", "30 day stay"]).coalesce(1)
    options = {"delta.columnMapping.mode": "name", "delta.enableDeletionVectors": "true"}
    frame.write.format("delta").options(**options).save(str(site.folder / "cohort"))
    spark.sql(f"DELETE FROM delta.`{site.folder / 'cohort'}` WHERE `Patient ID` = 'nobody'")
    before = site.glove().features()
    site.do("featurize", cohort__path="cohort")
    assert list(site.store.table("cohort").columns) == ["patient_id", "index_time", "split", "30_day_stay"]
    assert_same_frames(site.glove().features(), before[before["patient_id"] != "nobody"])
    site.do("featurize")
    assert site.store.table("cohort")["sick"].sum() == 12
    assert [path for path in site.files_with(*PATIENTS) if "_delta_log" in path.parts] == []


@pytest.mark.slow
@exhaustive_on_spark
def test_notes_in_a_delta_table_with_spark_s_times_and_deleted_rows(engine, spark, tmp_path):
    site, notes = Site(tmp_path).create(), [astuple(note)[:4] for note in first_notes()]
    frame = spark.createDataFrame(notes, ["Note ID", "patient_id", "note_time", "text"]).coalesce(1)
    options = {"delta.columnMapping.mode": "name", "delta.enableDeletionVectors": "true"}
    frame.write.format("delta").options(**options).save(str(site.folder / "table"))
    spark.sql(f"DELETE FROM delta.`{site.folder / 'table'}` WHERE `Note ID` = 'old0'")
    site.do("ingest", sources="{notes: {path: table}}")
    stored = site.store.table("notes", columns=["note_id", "patient_id", "note_time", "text"])
    expected = [(name, patient, time.replace(tzinfo=None), text) for name, patient, time, text in notes[1:]]
    assert sorted(stored.itertuples(index=False, name=None)) == sorted(expected)


def test_a_second_run_writes_nothing_even_if_the_extract_was_copied_again(engine, site):
    before = site.files()
    site.write("notes/first.csv", first_notes())
    site.do("run")
    assert site.files() == before


def test_the_future_test_patients_and_partitioning_change_nothing_fitted(
    engine, fitted, tmp_path, monkeypatch
):
    other = Site(tmp_path / "other").create()
    held_out = PATIENTS[8]
    notes = [note for note in first_notes() if note.note_time <= day(32) and note.patient_id != held_out]
    notes = [replace(note, text="gout sepsis") if note.note_time > day(30) else note for note in notes]
    notes += [Row(f"marker{n}", held_out, day(14), "no gout. No rash. fever") for n in range(50)]
    notes += [
        Row(f"late{n}", PATIENTS[0], day(14), "no gout. No rash", available_time=day(31)) for n in range(5)
    ]
    notes += [
        replace(note, text="no gout", available_time=day(31))
        for note in notes[:20]
        if note.note_time < day(30)
    ]
    for part in range(3):
        other.write(f"notes/{'first' if part == 0 else part}.csv", notes[::-1][part::3])
    monkeypatch.setattr("noterep.engine.dataset.Engine.partitions_for", lambda *_: 5)
    monkeypatch.setattr("noterep.features.kinds.glove.trainer.available_cores", lambda: 3)
    other.do("run")

    assert_same_frames(other.glove().concept_vectors(), fitted.glove().concept_vectors())
    assert (other.glove().cooccurrence()[1] != fitted.glove().cooccurrence()[1]).nnz == 0
    ours, theirs = other.glove().features(), fitted.glove().features()
    assert_same_frames(ours[ours["patient_id"] != held_out], theirs[theirs["patient_id"] != held_out])
    assert ours.loc[ours["patient_id"] == held_out, "n_notes"].tolist() == [50, 50]


def test_a_new_definition_is_a_new_version_and_new_data_is_not(engine, site, capsys):
    first = site.glove().features()
    site.write(
        "lexicon.csv", [{"concept_id": word.upper(), "term": word} for word in ("fever", "rash", "gout")]
    )
    site.write(
        "notes/more.csv",
        [Row("new", PATIENTS[0], day(29), "fever rash"), replace(first_notes()[1], text="gout")],
    )
    site.do("run")
    assert (site.glove().version, sorted(site.glove().concept_vectors()["token"])) == (
        2,
        ["FEVER", "GOUT", "RASH"],
    )
    assert set(site.store.table("mentions")["concept_id"]) == {"FEVER", "GOUT", "RASH"}
    assert "1 edits" in capsys.readouterr().err
    assert (len(site.store.table("notes")), len(site.store.table("notes", history=True))) == (121, 122)

    old, rows = site.glove(1), first[["patient_id", "index_time", "split", "fitted_on"]]
    assert_same_frames(old.at(rows, run=old.info.run), first)
    assert old.at(rows)["n_notes"].sum() == first["n_notes"].sum() + 1

    site.do("promote", "glove", 1)
    assert_same_frames(site.glove().features(), old.at(rows))
    before = site.files()
    site.do("run")
    assert site.files() == before  # the rollback stands

    site.do("run", feature_sets__glove__dim=4)
    assert (site.glove().version, len(site.glove().features()["vector"].iloc[-1])) == (3, 12)
    site.do("fit", feature_sets__glove__dim=4)
    assert site.glove().version == 3
    assert_same_frames(site.glove(4).concept_vectors(), site.glove(3).concept_vectors())

    site.do("status")
    shown = capsys.readouterr().out
    assert "3 (promoted)" in shown
    assert "2 read, 2 stored, 1 edits" in shown


@pytest.mark.spark35
def test_annotated_notes_in_delta_without_a_cohort(engine, fitted, tmp_path):
    site = Site(tmp_path / "given").create()
    mentions = fitted.store.table("mentions")[["note_id", "patient_id", "note_time", "concept_id", "negated"]]
    write_deltalake(site.folder / "mentions", mentions.astype(str))
    settings = {"sources": "{mentions: {path: mentions}}", "cohort": "{lookback: 20d}"}
    site.do("run", **settings)

    def tokens(store):
        return {note.note_id: list(note.tokens) for note in store.table("note_tokens").itertuples()}

    assert tokens(site.store) == tokens(fitted.store)
    negated = site.store.table(
        "mentions", columns=["concept_id"], filters=[("negated", "=", True), ("patient_id", "=", PATIENTS[0])]
    )
    assert negated["concept_id"].tolist() == ["cough"] * 10
    last_notes = mentions.groupby("patient_id")["note_time"].max()
    assert site.glove().features().set_index("patient_id")["index_time"].to_dict() == last_notes.to_dict()
    assert_naive_features(site.store, site.glove(), LOOKBACK)


@pytest.mark.parametrize(("rule", "expected"), [("2024-01-02", "2024-01-02"), ("record_end", None)])
def test_index_times_from_a_rule(engine, site, rule, expected):
    site.do("featurize", cohort=f"{{index_time: {rule}, horizon: 5d}}")
    found = site.glove().features().set_index("patient_id")["index_time"].to_dict()
    times = site.store.table("notes").groupby("patient_id")["note_time"]
    if expected:
        assert found == dict.fromkeys(times.min()[times.min() <= expected].index, pd.Timestamp(expected))
    else:
        assert found == (times.max().clip(lower=day(33).replace(tzinfo=None)) - timedelta(5)).to_dict()


def test_every_row_is_stored_or_quarantined_and_counted(engine, site, capsys):
    good = [Row(f"new{n}", PATIENTS[0], day(1), "fever") for n in range(4)]
    site.write(
        "notes/more.csv",
        [
            *good,
            good[0],
            replace(good[1], text="rash"),
            replace(good[2], note_id="x", note_time="soon"),
            first_notes()[0],
        ],
    )
    events = [
        {"patient_id": PATIENTS[0], "event_time": day(33), "kind": kind}
        for kind in ("admission", "death", "death", "visit")
    ]
    site.write("events.csv", events)
    site.do("ingest")
    shown = capsys.readouterr().err
    assert "notes: 8 read, 3 stored, 1 unchanged, 1 duplicates, 3 quarantined" in shown
    assert "events: 4 read, 1 stored, 1 unchanged, 1 duplicates, 1 quarantined (unreadable kind: 1)" in shown
    assert site.store.table("quarantine")["source"].value_counts().to_dict() == {"notes": 3, "events": 1}
    rows = site.glove().features()
    assert_same_frames(site.glove().at(rows), rows)  # the new notes are not annotated yet


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("events.csv", None, "no such file"),
        ("lexicon.csv", None, "no such file"),
        ("cohort.csv", "patient_id,when\nSECRET,2024-01-01", "no column index_time"),
        (
            "events.csv",
            "patient_id,event_time,kind" + "\nSECRET,SECRET,admission" * 11,
            "11 of 11 rows were rejected (unreadable event_time: 11)",
        ),
        (
            "notes/z.csv",
            'note_id,patient_id,note_time,text\n1,SECRET,2024-01-01,"SECRET',
            "line 2 has a quote",
        ),
    ],
)
def test_bad_input_fails_before_any_write(engine, tmp_path, capfd, file, text, message):
    site = Site(tmp_path / "site").create()
    (site.folder / file).write_text(text) if text else (site.folder / file).unlink()
    site.do("run", expect=2)
    shown = capfd.readouterr().err
    assert message in shown.splitlines()[-1]
    assert "SECRET" not in shown
    assert not site.warehouse.exists()


@pytest.mark.parametrize("warehouse", [".", "notes/warehouse"])
def test_the_warehouse_may_not_share_a_folder_with_a_source(tmp_path, capsys, warehouse):
    Site(tmp_path).create().do("ingest", expect=2, warehouse=warehouse)
    assert "a folder of its own" in capsys.readouterr().err


@pytest.mark.spark35
@pytest.mark.slow
def test_at_takes_any_rows_from_pandas_or_spark(fitted, spark):
    glove = fitted.glove()
    asked = glove.features().iloc[[5, 0, 3, 5]].assign(mine=[1, 2, 3, 4])
    rows = asked[["mine", "patient_id", "index_time"]]
    expected = asked[["mine", "patient_id", "index_time", "n_notes", "vector"]]
    assert_same_frames(glove.at(rows), expected)
    as_text = rows.astype({"index_time": str})
    from_spark = glove.at(spark.createDataFrame(as_text)).orderBy("mine").collect()
    assert [(row.n_notes, row.vector) for row in from_spark] == [
        (n, v if v is None else v.tolist()) for n, v in expected.values[:, 3:]
    ]
    instants = spark.createDataFrame([(PATIENTS[0], day(30))], "patient_id string, index_time timestamp")
    assert glove.at(instants).first().vector == glove.features()["vector"][3].tolist()
    now = instants.selectExpr("patient_id", "current_timestamp() AS index_time")
    assert glove.at(now).first().n_notes == 0  # and not null, as for a row that lost its key
    assert len(glove.at(rows[:0])) == 0
    with pytest.raises(noterep.InputError, match="1 rows have a missing or unreadable index_time"):
        glove.at(pd.DataFrame({"patient_id": ["a", 7], "index_time": ["2024-01-01", None]}))


def test_tables_take_columns_and_filters(fitted):
    filters = [("patient_id", "in", PATIENTS[:2]), ("note_time", ">", "2024-01-20")]
    found = fitted.store.table("notes", columns=["note_id"], filters=filters)
    expected = [
        note.note_id
        for note in first_notes()
        if note.patient_id in PATIENTS[:2] and note.note_time >= day(19)
    ]
    assert sorted(found["note_id"]) == sorted(expected)
    assert len(fitted.store.table("notes", filters=[("patient_id", "in", [])])) == 0
    assert len(fitted.store.table("events", filters=[("code", "=", 42)])) == 0
    assert fitted.store.table("cohort")["sick"].sum() == 12
    with pytest.raises(noterep.InputError, match="no column txt"):
        fitted.store.table("notes", columns=["txt"])


def test_explain_and_nearest(fitted):
    glove = fitted.glove()
    row, weights = glove.features().iloc[3], np.linspace(-1, 1, 24)
    explained = glove.explain(row.patient_id, row.index_time, weights=weights)
    assert explained["contribution"].sum() == pytest.approx(weights @ row.vector, abs=1e-5)
    assert glove.explain(row.patient_id, row.index_time)["contribution"].sum() == pytest.approx(1)
    seen = [
        note
        for note in first_notes()
        if note.patient_id == row.patient_id and day(10) < note.note_time <= day(30)
    ]
    assert sorted(explained.set_index("token")["note_ids"]["fever"]) == sorted(
        n.note_id for n in seen if "fever" in n.text
    )
    assert len(glove.explain("nobody", "2024-02-01")) == 0

    vectors = {token: vector / np.linalg.norm(vector) for token, vector in glove.concept_vectors().values}
    expected = sorted(vectors, key=lambda token: -vectors[token] @ vectors["gout"])[1:4]
    assert glove.nearest("gout", 3)["token"].tolist() == expected


@pytest.mark.parametrize(
    ("name", "cohort", "rows"),
    [("eicu", "{path: %s/cohort.csv}", 1603), ("prose", "{index_time: null} # %s", None)],
)
def test_real_notes(engine, data, tmp_path, name, cohort, rows):
    site, folder = Site(tmp_path / "site").create(), data / name
    lexicon = next(folder.glob("lexicon.tsv*"))
    settings = {
        "sources": f"{{notes: {{path: {folder}/notes.csv.gz}}}}",
        "lexicon__path": lexicon,
        "cohort": cohort % folder,
    }
    site.do("run", feature_sets__glove__dim=300, vocabulary__min_notes=5, **settings)
    assert len(site.glove().features()) == (rows or site.store.table("notes")["patient_id"].nunique())
    assert_naive_features(site.store, site.glove(), timedelta(365))
