"""Files that gain rows at their end, or are gzipped where they lie."""

import gzip
import json

import pandas as pd
import pytest

from tests.hospital import Site
from tests.ingest.exports import write

HEADER = "note_id,patient_id,note_time,text,deleted\n"
MENTIONS = "note_id,patient_id,note_time,concept_id\n"
TIME = "2023-01-01 10:00"


def site_with(folder, **sources):
    write(folder, "config.yaml", json.dumps({"sources": sources}))
    return Site(folder)


def append(site, name, text, encoding="utf-8"):
    (path := site.folder / name).parent.mkdir(exist_ok=True)
    path.write_bytes(((path.read_bytes().decode(encoding) if path.exists() else "") + text).encode(encoding))
    site.do("ingest")


def zip_up(path):
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def current(site):
    return dict(site.store.table("notes")[["note_id", "text"]].values.tolist())


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_old_file_that_grows_or_is_gzipped_brings_nothing_back(tmp_path, encoding):
    site = site_with(tmp_path, notes={"path": "in", "encoding": encoding})
    append(site, "in/a.csv", HEADER + f"1,p,{TIME},fever,\n", encoding)
    append(site, "in/a.csv", f"2,p,{TIME},cough,", encoding)
    append(site, "in/b.csv", HEADER + f"1,p,{TIME},,true\n2,p,{TIME},amended,\n", encoding)
    append(site, "in/a.csv", f"\n3,p,{TIME},new,\n", encoding)
    assert current(site) == (right := {"2": "amended", "3": "new"})
    site.do("ingest", "--backfill")
    assert current(site) == right
    zip_up(tmp_path / "in/a.csv")
    for command in ("ingest", "reload"):
        site.do(command)
        assert current(site) == right
    assert len(site.store.table("notes", history=True)) == 5


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_an_appended_addendum_is_an_edit(tmp_path, name):
    site = site_with(tmp_path, notes={"path": "in"})
    for text in ("fever", "addendum"):
        row = {"note_id": "1", "patient_id": "p", "note_time": TIME, "text": text}
        line = HEADER * (text == "fever") + f"1,p,{TIME},{text},"
        append(site, f"in/{name}", (line if name == "a.csv" else json.dumps(row)) + "\n")
    notes = site.store.table("notes")
    assert (notes["text"].tolist(), notes["available_time"][0].year > 2025) == (["addendum"], True)


def test_an_error_in_appended_rows_names_its_line_in_the_file(tmp_path, capsys):
    site = site_with(tmp_path, notes={"path": "in"})
    append(site, "in/a.csv", rows := HEADER + f"1,p,{TIME},fever,\n")
    write(tmp_path, "in/a.csv", rows + f'2,p,{TIME},"open\n')
    site.do("ingest", expect=2)
    assert "line 3" in capsys.readouterr().err


def test_an_appended_result_joins_those_of_its_day(engine, tmp_path):
    site = site_with(tmp_path, events={"path": "in"})
    append(site, "in/a.csv", "patient_id,event_time,kind,code,value\np,2023-01-01,lab,k,4\n")
    append(site, "in/a.csv", "p,2023-01-01,lab,k,5\n")
    assert sorted(site.store.table("events")["value"]) == [4, 5]


def test_mentions_that_go_on_across_a_cut_are_mended_and_other_notes_are_edited(engine, tmp_path):
    site = site_with(tmp_path, mentions={"path": "in"})
    append(site, "in/a.csv", MENTIONS + f"1,p,{TIME},gout\n2,p,{TIME},fever\n")
    append(site, "in/a.csv", f"2,p,{TIME},cough\n1,p,{TIME},rash\n")
    notes = site.store.table("note_tokens").sort_values("note_id")
    assert list(map(sorted, notes["tokens"])) == [["gout", "rash"], ["cough", "fever"]]
    assert (notes["available_time"] == notes["note_time"]).tolist() == [False, True]


def test_lines_that_go_on_across_a_cut_are_mended(tmp_path):
    site = site_with(tmp_path, notes={"path": "in", "format": "epic", "joiner": ""})
    write(tmp_path, "in/HNO_INFO.csv", f"NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM\n1,p,{TIME}\n")
    append(site, "in/HNO_NOTE_TEXT.csv", "NOTE_ID,LINE,NOTE_TEXT\n1,1,Sepsis\n")
    append(site, "in/HNO_NOTE_TEXT.csv", '1,2," was ruled out"\n')
    found = site.store.table("notes")[["text", "available_time"]].values.tolist()
    assert found == [["Sepsis was ruled out", pd.Timestamp(TIME)]]


@pytest.mark.parametrize("keeps_the_gzip", [False, True])
def test_unzipping_an_old_file_brings_nothing_back(tmp_path, keeps_the_gzip):
    site, first = site_with(tmp_path, notes={"path": "in"}), HEADER + f"1,p,{TIME},fever,\n"
    write(tmp_path, "in/a.csv", first)
    zip_up(tmp_path / "in/a.csv")
    site.do("ingest")
    append(site, "in/b.csv", HEADER + f"1,p,{TIME},amended,\n")
    if not keeps_the_gzip:
        (tmp_path / "in/a.csv.gz").unlink()
    write(tmp_path, "in/a.csv", first)
    for command in ("ingest", "reload"):
        site.do(command)
        assert sorted(site.store.table("notes", history=True)["text"]) == ["amended", "fever"]
    append(site, "in/c.csv", first.replace("fever", "cough"))
    assert current(site) == {"1": "cough"}
