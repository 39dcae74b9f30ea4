"""`reload` where files have been overwritten, and where sources or columns have changed."""

import json

import pandas as pd
import pytest
from deltalake import write_deltalake

from tests.hospital import Site
from tests.ingest.exports import write
from tests.marks import exhaustive_on_spark

HEADER, TIME = "note_id,patient_id,note_time,text\n", "2023-01-01 10:00"


def configure(folder, **sources):
    write(folder, "config.yaml", json.dumps({"sources": sources}))
    return Site(folder)


def found(site, *columns, table="notes"):
    return sorted(site.store.table(table)[list(columns)].values.tolist())


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize(
    "edited",
    [
        "1,p,{},lab,other,4",
        "1,q,{},lab,k,4",
        ",p,{},lab,k,5",
        "1,p,{},lab,k,high",
        "1,p,2023-01-01 08:00,lab,k,4",
    ],
)
def test_an_event_s_edit_waits_though_its_original_is_gone(tmp_path, edited, is_stored):
    site, header = (
        configure(tmp_path, events={"path": "e.csv"}),
        "event_id,patient_id,event_time,kind,code,value\n",
    )
    write(tmp_path, "e.csv", header + f"{edited.split(',')[0]},p,{TIME},lab,k,4\n")
    site.do("ingest")
    write(tmp_path, "e.csv", header + edited.format(TIME) + "\n")
    if is_stored:
        site.do("ingest")
    site.do("reload", "--force")
    assert [time.year > 2025 for time in site.store.table("events")["available_time"]] == [True]


@pytest.mark.parametrize(
    ("source", "column", "edited", "timezone"),
    [
        ("mentions", "concept_id", f"1,p,{TIME},b", "UTC"),
        ("notes", "text", f"1,q,{TIME},a", "UTC"),
        ("notes", "text", "1,p,2022-12-01 10:00,a", "Asia/Tokyo"),
    ],
)
def test_a_note_s_edit_that_reload_is_the_first_to_see_waits(tmp_path, source, column, edited, timezone):
    site, kept = configure(tmp_path, **{source: {"path": "in"}}), f"2,p,{TIME},c\n"
    header = HEADER.replace("text", column)
    write(tmp_path, "in/a.csv", f"{header}1,p,{TIME},a\n{kept}")
    write(tmp_path, "in/b.csv", f"{header}{2 if source == 'mentions' else 3},p,{TIME},d\n")
    site.do("ingest")
    write(tmp_path, "in/a.csv", f"{header}{edited}\n{kept}")
    (tmp_path / "in/b.csv").write_text((tmp_path / "in/b.csv").read_text().replace("note_id", "NOTE_ID"))
    site.do("reload", expect=2, timezone=timezone)
    site.do("reload", "--force", timezone=timezone)
    assert [time.year > 2025 for _, time in found(site, "note_id", "available_time")[:2]] == [True, False]


@pytest.mark.slow
def test_a_corrected_column_purges_what_other_tables_hold_under_an_erased_patient_s_new_id(tmp_path):
    write(tmp_path, "n.csv", f"note_id,csn,mrn,note_time,text\n1,c,SECRET,{TIME},x\n2,m,m,{TIME},x\n")
    write(tmp_path, "e.csv", f"patient_id,event_time,kind\nSECRET,{TIME},admission\nm,{TIME},admission\n")
    write(tmp_path, "ids.txt", "c")

    def with_ids_in(column):
        return configure(
            tmp_path, notes={"path": "n.csv", "columns": {"patient_id": column}}, events={"path": "e.csv"}
        )

    (site := with_ids_in("csn")).do("ingest")
    site.do("erase", "--patients", tmp_path / "ids.txt")
    with_ids_in("mrn").do("reload", "notes")
    assert found(site, "patient_id", table="events") == found(site, "patient_id") == [["m"]]
    assert site.files_with("SECRET") == []


def test_with_shifted_dates_an_edit_that_reload_finds_follows_the_newest_record(engine, tmp_path):
    site, notes = (
        configure(tmp_path, notes={"path": "n.csv"}),
        "1,p,2150-01-01 10:00,{}\n2,p,2150-03-01 10:00,x\n",
    )
    for text, command in [("fever", ["ingest"]), ("addendum", ["reload", "--force"])]:
        write(tmp_path, "n.csv", HEADER + notes.format(text))
        site.do(*command)
    assert found(site, "text", "available_time")[0] == [
        "addendum",
        pd.Timestamp("2150-03-01 10:00:00.000001"),
    ]


def test_a_corrected_text_column_keeps_an_overwritten_export_s_arrivals(engine, tmp_path):
    site = configure(tmp_path, notes={"path": "in", "columns": {"text": "title"}})
    header, row = "note_id,patient_id,note_time,title,body\n", f"{{}},p,{TIME},T,{{}}\n".format
    for name, rows in [
        ("a", row(1, "fever")),
        ("a", row(2, "cough") + row(1, "fever")),
        ("b", row(1, "addendum")),
    ]:
        write(tmp_path, f"in/{name}.csv", header + rows)
        site.do("ingest")
    configure(tmp_path, notes={"path": "in", "columns": {"text": "body"}}).do("reload")
    versions = site.store.table("notes", history=True)
    is_history = dict(zip(versions["text"], versions["available_time"] == versions["note_time"], strict=True))
    assert is_history == {"fever": True, "cough": True, "addendum": False}


@pytest.mark.slow
def test_a_table_whose_last_version_was_undone_still_gives_the_earlier_rows(tmp_path):
    site = configure(tmp_path, notes={"path": "notes"}, events={"path": "events"})
    for day in (1, 2):
        time = f"2023-01-0{day} 10:00"
        note = {"note_id": str(day), "patient_id": "p", "note_time": time, "text": "fever"}
        event = {"patient_id": "p", "event_time": time, "kind": "admission"}
        for name, row in {"notes": note, "events": event}.items():
            write_deltalake(tmp_path / name, pd.DataFrame([row]), mode="append")
        site.do("ingest")
    site.do("undo", 2)
    site.do("reload")
    for table in ("notes", "events"):
        assert found(site, "available_time", table=table) == [[pd.Timestamp(TIME)]]


@pytest.mark.parametrize("reloaded", ["notes", "mentions"])
@pytest.mark.slow
@exhaustive_on_spark
def test_the_notes_of_a_former_source_are_kept(engine, tmp_path, reloaded):
    write(tmp_path, "mentions.csv", f"note_id,patient_id,note_time,concept_id\n1,p,{TIME},a\n2,p,{TIME},b\n")
    write(tmp_path, "notes.csv", HEADER + f"2,p,{TIME},cough\n3,p,{TIME},gout\n")
    for name in ("mentions", "notes"):
        (site := configure(tmp_path, **{name: {"path": f"{name}.csv"}})).do("ingest")

    def stored():
        notes, tokens = (site.store.table(name, history=True) for name in ("notes", "note_tokens"))
        return sorted(map(str, notes.values.tolist())), sorted(map(list, tokens["tokens"]))

    before = stored()
    configure(tmp_path, **{reloaded: {"path": f"{reloaded}.csv"}}).do("reload")
    assert stored() == before


@pytest.mark.parametrize("has_one_patient", [True, False])
@pytest.mark.slow
@exhaustive_on_spark
def test_an_erasure_outlives_a_corrected_column_of_patients(engine, tmp_path, has_one_patient):
    def with_ids_in(column):
        source = {"columns": {"patient_id": column}}
        return configure(tmp_path, notes=source | {"path": "n.csv"})

    other = "SECRET" if has_one_patient else "m2"
    rows = f"1,WRONG,SECRET,{TIME},HIDDEN\n2,WRONG,{other},{TIME},HIDDEN\n3,c,m2,{TIME},cough\n"
    write(tmp_path, "n.csv", "note_id,csn,mrn,note_time,text\n" + rows)
    write(tmp_path, "ids.txt", "WRONG")
    (site := with_ids_in("csn")).do("ingest")
    site.do("erase", "--patients", tmp_path / "ids.txt")
    for _ in range(2):
        with_ids_in("mrn").do("reload")
        assert found(site, "note_id", "patient_id") == [["3", "m2"]]
    assert site.files_with("SECRET", "WRONG", "HIDDEN") == []


@pytest.mark.parametrize(
    ("setting", "status"),
    [
        ({"timezone": "Etc/UTC"}, 0),
        ({"sources__notes__columns": "{text: TEXT}"}, 0),
        ({"timezone": "Europe/London"}, 2),
    ],
)
def test_another_spelling_of_a_setting_needs_no_reload(tmp_path, setting, status):
    write(tmp_path, "n.csv", HEADER + f"1,p,{TIME},fever\n")
    (site := configure(tmp_path, notes={"path": "n.csv"})).do("ingest")
    site.do("ingest", expect=status, **setting)
    site.do("ingest")


@pytest.mark.slow
def test_a_merge_keeps_the_differing_results_of_one_day(tmp_path):
    site = configure(tmp_path, events={"path": "e.csv"}, merges={"path": "m.csv"}, notes={"path": "n.csv"})
    write(tmp_path, "n.csv", HEADER + f"1,a,{TIME},x\n2,b,{TIME},x\n")
    results = [["a", 4], ["a", 5], ["b", 5], ["b", 6]]
    rows = "".join(f"{patient},2023-01-01,lab,k,{value}\n" for patient, value in results)
    write(tmp_path, "e.csv", "patient_id,event_time,kind,code,value\n" + rows)
    for pairs, right in [("", results), ("a,b\n", [["b", 4], ["b", 5], ["b", 6]]), ("", results)]:
        write(tmp_path, "m.csv", "old_id,new_id\n" + pairs)
        site.do("ingest")
        assert found(site, "patient_id", "value", table="events") == right
