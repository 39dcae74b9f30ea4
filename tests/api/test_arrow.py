"""The current rows for other tools: `store.arrow`, and `export --format tables`."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from noterep import InputError
from noterep.api.pandas import to_pandas
from noterep.public_tables import public_tables
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, Site, first_notes
from tests.naive import WORDS, day


def plain(frame):
    return list(frame.columns), sorted(map(repr, frame.values.tolist()))


def assert_same_rows_every_way(site):
    store, state = site.store, Warehouse(str(site.warehouse)).state
    site.do("export", "--out", site.folder / "out", "--format", "tables", feature_sets="{}")
    for name in public_tables(state):
        expected = plain(store.table(name))
        assert plain(to_pandas(store.arrow(name).read_all(), state.timezone)) == expected, name
        exported = pq.read_table(site.folder / f"out/tables/{name}.parquet")
        assert plain(to_pandas(exported, state.timezone)) == expected, name


def test_only_current_rows_are_given_after_a_lexicon_fix_and_corrections(site):
    amended, retracted = first_notes()[:2]
    site.write(
        "notes/night.csv",
        [
            replace(amended, text="gout", available_time=day(40)),
            replace(retracted, deleted=True, available_time=day(40)),
        ],
    )
    site.write("lexicon.csv", [{"concept_id": word, "term": word} for word in WORDS[1:]])
    answer = {"note_id": "old5", "drug": "warfarin", "event": "rash", "question": 2}
    for said in ("yes", "no"):
        site.write("answers.csv", [answer | {"answer": said}])
        site.do("run", sources__answers="{path: answers.csv}")
    assert len(site.store.table("note_tokens", history=True)) > 2 * 119
    assert site.store.arrow("note_tokens").read_all().num_rows == 119
    assert site.store.arrow("answers", columns=["answer"]).read_all().to_pydict() == {"answer": ["no"]}
    assert_same_rows_every_way(site)


def test_mentions_that_came_annotated_are_given_too_and_no_feature_set_is_needed(tmp_path):
    site = Site(tmp_path).create()
    note = {"note_id": "given", "patient_id": "p", "note_time": day(1)}
    site.write("mentions.csv", [note | {"concept_id": word, "negated": word == "a"} for word in "ab"])
    site.do("ingest", sources="{mentions: {path: mentions.csv}}")
    rows = pa.table(site.store.arrow("mentions", columns=["negated", "concept_id"])).to_pylist()
    assert {"negated": True, "concept_id": "a"} in rows
    assert_same_rows_every_way(site)


def test_a_wrong_name_is_refused_before_anything_is_read(fitted):
    with pytest.raises(InputError, match="no table runs"):
        fitted.store.arrow("runs")
    with pytest.raises(InputError, match="notes has no column txt"):
        fitted.store.arrow("notes", columns=["txt"])


def test_a_stream_keeps_to_its_run_and_fails_plainly_if_an_erasure_takes_its_files(site):
    before = site.store.arrow("notes", columns=["text"])
    site.write("notes/night.csv", [replace(first_notes()[0], text="gout", available_time=day(40))])
    site.do("ingest")
    assert sorted(before.read_all()["text"].to_pylist()) == sorted(note.text for note in first_notes())

    before = site.store.arrow("notes")
    (site.folder / "erase.txt").write_text(PATIENTS[0])
    site.do("erase", "--patients", site.folder / "erase.txt")
    with pytest.raises(InputError, match="Read it again"):
        before.read_all()
