import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import yaml

from noterep.core.errors import InputError
from noterep.engine.local import LocalEngine
from noterep.features.encodings.files import VectorFiles
from noterep.nn.sentences.checkpoint import read_model
from tests.hospital import CONFIG, PATIENTS, Site, assert_same_frames, first_notes
from tests.marks import exhaustive_on_spark
from tests.models import clinic
from tests.naive import Row, day
from tests.nn.sentences.tiny import write_tiny_model

TINY, OWN = (
    {"kind": "encoder", "model": "tiny", "chunk_tokens": 8},
    {"kind": "encoder", "vectors": {"path": "own"}},
)
NOTES = first_notes()[:48]


def create(folder, **feature_sets):
    site = Site(folder).create()
    site.write("notes/first.csv", NOTES)
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG | {"feature_sets": feature_sets}))
    return site


def night(site, number, **settings):
    site.do("refresh", "--as-of", day(number).isoformat(), **settings)


def vector_at(feature_set, patient, number):
    rows = pd.DataFrame({"patient_id": [patient], "index_time": [day(number)]})
    return feature_set.at(rows)["vector"][0]


def chunks_stored(site):
    return sum(len(rows) for name, rows in site.delta_tables().items() if name.endswith("chunk_vectors"))


def test_a_rows_vector_is_the_mean_of_its_notes_through_nights_and_repairs(tmp_path, engine, capsys):
    site = create(tmp_path, tiny=TINY, both={"kind": "concat", "parts": ["tiny", {"kind": "lsa", "dim": 3}]})
    model = read_model(str(write_tiny_model(tmp_path / "tiny")), chunk_tokens=8)

    def encoded(text):
        chunks = model.chunks([text])[0]
        return np.average(model.encode([each.text for each in chunks]), 0, [each.n_tokens for each in chunks])

    site.do("run")
    tiny, stored = site.store.feature_set("tiny"), chunks_stored(site)
    first = tiny.features()
    for row, both in zip(
        first.itertuples(), site.store.feature_set("both").features()["vector"], strict=True
    ):
        now = row.index_time.tz_localize("UTC")
        seen = [note for note in NOTES if now - timedelta(days=20) < note.note_time <= now]
        seen = [encoded(note.text) for note in seen if note.patient_id == row.patient_id]
        assert row.n_notes == len(seen) and (row.vector is None) == (not seen)
        if seen:
            np.testing.assert_allclose(row.vector, np.mean(seen, axis=0), atol=1e-3)
            np.testing.assert_array_equal(both[:32], row.vector)
    for name in ("tiny", "both"):
        with pytest.raises(InputError, match="cannot be traced to tokens"):
            site.store.feature_set(name).explain("patient0", day(30))

    shutil.rmtree(tmp_path / "tiny")  # the version has its own copy
    copied = Row("copy", "stranger", day(38), NOTES[0].text)
    amended = replace(NOTES[1], text=f"{NOTES[1].text}\n\nAddendum: sepsis")
    site.write("notes/second.csv", [copied, amended, Row("secret", "secret", day(38), "Has gout")])
    capsys.readouterr()
    night(site, 40)
    assert "encoder: 2 of" in capsys.readouterr().err and chunks_stored(site) == stored + 2
    latest = tiny.latest()
    assert_same_frames(latest, tiny.at(latest[["patient_id", "index_time"]]))
    assert_same_frames(tiny.at(first[["patient_id", "index_time"]]), first[[*latest.columns]])
    np.testing.assert_allclose(vector_at(tiny, "stranger", 40), encoded(copied.text), atol=1e-3)
    assert len(tiny.similar("stranger", k=3)) == 3

    site.write("erased.csv", [{"patient_id": "secret"}])
    site.do("erase", "--patients", tmp_path / "erased.csv")
    assert not site.files_with("secret") and chunks_stored(site) == stored + 1
    site.do("reload")
    assert "encoder: 0 of" in capsys.readouterr().err
    assert_same_frames(tiny.latest(), latest[latest["patient_id"] != "secret"])
    site.do("undo", 2)
    assert chunks_stored(site) == stored and "stranger" not in set(tiny.latest()["patient_id"])
    site.do("drop", "both")
    assert chunks_stored(site) == stored
    site.do("drop", "tiny")
    assert not list(site.warehouse.glob("encodings/*"))


def test_beside_words_and_codes_each_part_gives_what_it_would_alone(tmp_path):
    lsa = {"kind": "lsa", "dim": 3, "tokens": ["words", "codes"]}
    site = create(tmp_path, own=OWN, lsa=lsa, both={"kind": "concat", "parts": ["own", "lsa"]})
    codes = {"kind": "diagnosis", "code_system": "ICD10CM", "code": "I10"}
    site.write(
        "events.csv",
        [{"patient_id": each.patient_id, "event_time": each.note_time} | codes for each in NOTES],
    )
    deliver(site, "1.parquet", {each.note_id: [1.0, n] for n, each in enumerate(NOTES)})
    site.do("run", vocabulary__min_patients=2)
    own, alone, both = (site.store.feature_set(name).matrix("sick")[0] for name in ("own", "lsa", "both"))
    np.testing.assert_allclose(both, np.hstack([own, alone]), atol=1e-6)


def test_a_sites_vectors_follow_a_merge_of_notes_that_came_annotated(tmp_path):
    site = create(tmp_path, own=OWN)
    mentions = [
        {"note_id": name, "patient_id": name, "note_time": day(9), "concept_id": "C1"} for name in PATIENTS
    ]
    site.write("mentions.csv", mentions)
    site.write("merges.csv", [{"old_id": "patient1", "new_id": "patient0"}])
    deliver(site, "1.parquet", {name: [float(n)] for n, name in enumerate(PATIENTS)})
    site.do("run", sources="{mentions: {path: mentions.csv}}")
    night(site, 10, sources="{mentions: {path: mentions.csv}, merges: {path: merges.csv}}")
    assert site.store.feature_set("own").latest("patient0")["vector"][0].tolist() == [0.5]


def test_it_is_evaluated_and_serves_a_model_until_other_weights_are_promoted(tmp_path):
    evaluation = {"sizes": [30], "repeats": 2}
    (notes, events), feature_sets = clinic.records(), {"tiny": TINY, "own": OWN}
    settings = {
        "feature_sets": feature_sets,
        "evaluation": evaluation,
        "models": {"back": {"features": ["tiny", "own"]}},
    }
    site = clinic.create(tmp_path, notes, events, **settings)
    deliver(site, "1.parquet", {each.note_id: [1.0, len(each.text)] for each in notes})
    write_tiny_model(tmp_path / "tiny")
    site.do("run")
    site.do("evaluate", "--out", tmp_path / "report")
    site.do("train")
    night(site, 310)
    scores = site.store.model("back").scores()
    assert scores["risk"].nunique() > 10
    assert {each["reason"] for own in scores["reasons"] for each in own} == {"everything else in the notes"}
    write_tiny_model(tmp_path / "tiny", modules=())
    site.do("run")
    assert site.store.feature_set("tiny").version == 1
    old, new = (site.store.feature_set("tiny", number).info.encodings for number in (1, 2))
    assert old != new


def deliver(site, name, vectors):
    (site.folder / "own").mkdir(exist_ok=True)
    pd.DataFrame({"note_id": list(vectors), "vector": list(vectors.values())}).to_parquet(
        site.folder / "own" / name
    )


@exhaustive_on_spark
def test_a_sites_vectors_may_be_late_or_missing_and_never_bring_an_edit_early(tmp_path, engine, capsys):
    site, note = create(tmp_path, own=OWN), Row("a", "ann", day(30), "Fever")
    site.write("notes/more.csv", [note, Row("b", "bo", day(30), "Rash")])
    deliver(site, "1.parquet", {each.note_id: [1.0, n] for n, each in enumerate(NOTES)} | {"a": [1, 1]})
    site.do("run")
    night(site, 31)
    own = site.store.feature_set("own")
    assert "49 new vectors; 1 notes have none" in capsys.readouterr().err
    assert own.latest("bo")["n_notes"].tolist() == [0]

    site.write("notes/second.csv", [replace(note, text="Fever. Addendum: sepsis")])
    deliver(site, "2.parquet", {"b": [2, 2], "old0": [7, 7]})
    night(site, 33)
    assert "1 new vectors; 1 changed though their notes did not" in capsys.readouterr().err
    assert [each.tolist() for each in own.latest(["ann", "bo"])["vector"]] == [[1, 1], [2, 2]]

    deliver(site, "3.parquet", {"a": [3, 3]})
    night(site, 34)
    assert own.latest("ann")["vector"][0].tolist() == [3, 3]
    shutil.rmtree(tmp_path / "own")
    deliver(site, "4.parquet", {"c": [4, 4]})
    site.do("reload")
    assert [vector_at(own, "ann", number).tolist() for number in (32, 34)] == [[1, 1], [3, 3]]

    site.write("notes/third.csv", [Row("c", "cy", day(35), "Gout")])
    deliver(site, "5.parquet", {each.note_id: [-1.0, n] for n, each in enumerate(NOTES)})
    night(site, 36, expect=2)
    assert "another model" in capsys.readouterr().err and own.latest("cy")["n_notes"].tolist() == [0]
    (tmp_path / "own/5.parquet").unlink()
    night(site, 36)
    assert own.latest("cy")["vector"][0].tolist() == [4, 4]


def test_vectors_of_other_notes_stop_the_first_run(tmp_path, capsys):
    deliver(site := create(tmp_path, own=OWN), "1.parquet", {"007": [1.0]})
    site.do("run", expect=2)
    assert "none of its 1 ids" in capsys.readouterr().err


def read_vectors(file, content):
    file.write_text(content)
    rows = VectorFiles.open(str(file), "note_id", "vector").scan(LocalEngine()).collect()
    return dict(zip(rows["note_id"].to_pylist(), rows["vector"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.csv", ",note_id,patient_id,d0,d1\n0,07,9,1,0.5\n1,08,9,,\n"),
        ("v.csv", 'note_id,vector\n07,"[1, 0.5]"\n08,\n'),
        ("v.csv", 'note_id,vector\n07,"[ 1.\n  5e-1 ]"\n08,[]\n'),
        ("v.jsonl", '{"note_id": "07", "vector": [1, 0.5]}\n{"note_id": "08", "vector": null}\n'),
    ],
)
def test_vectors_are_read_as_tools_write_them(tmp_path, name, content):
    assert read_vectors(tmp_path / name, content) == {"07": [1, 0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("note_id,vector\na,1 2\nb,1 2 3\n", "row 2 has 3 numbers"),
        ("note_id,vector\na,1 2\nb,1 nan\n", "row 2 has a missing or infinite"),
        ("note_id,vector\na,[1 ... 2]\n", "printed with"),
        ("note_id,text\na,Jane Doe\n", "needs a column vector"),
        ("id,vector\na,1 2\n", "no column note_id"),
        ("note_id,vector\n", "no vectors"),
    ],
)
def test_faulty_vectors_get_a_message_without_data(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read_vectors(tmp_path / "v.csv", content)
    assert "Jane" not in str(raised.value)
