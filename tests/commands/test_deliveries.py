"""Deliveries as they really come, under default settings."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from tests.hospital import PATIENTS, Site, assert_same_frames, first_notes
from tests.ingest.exports import FORMATS, write, write_hospital
from tests.marks import exhaustive_on_spark
from tests.naive import Row, day

HEADER = "note_id,patient_id,note_time,text\n"
EVENTS = "patient_id,kind,event_time\n"


def tokens_at(site, patient_id, time):
    return set(site.glove().explain(patient_id, time)["token"])


@pytest.fixture
def bare(tmp_path):
    """A site with folders for notes and events, and nothing in them."""
    sources = {"notes": {"path": "notes"}, "events": {"path": "events"}}
    write(tmp_path, "config.yaml", json.dumps({"sources": sources}))
    write(tmp_path, "events/first.csv", EVENTS + "p,admission,2024-01-01 08:00\n")
    return Site(tmp_path)


@pytest.mark.parametrize("command", ["run", "ingest"])
def test_an_addendum_is_not_in_last_year_s_row(engine, site, capsys, command):
    before = site.glove().features()
    site.write(
        "notes/first.csv", [replace(note, text=f"{note.text}. Addendum: sepsis") for note in first_notes()]
    )
    site.do(command)
    assert "0 quarantined, 120 edits" in capsys.readouterr().err
    site.do("featurize")
    assert_same_frames(site.glove().features(), before)
    assert site.store.table("notes")["text"].str.endswith("sepsis").all()


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "meds"])  # which has no ids
def test_an_edit_counts_from_its_arrival_in_every_format(tmp_path, monkeypatch, format):
    site = Site(tmp_path)
    write(tmp_path, "config.yaml", json.dumps({"sources": write_hospital(tmp_path / "export", format)}))
    site.do("ingest")
    before, events = site.store.table("notes"), site.store.table("events", history=True)
    edited = [replace(note, text=f"{note.text} sepsis") for note in first_notes()]
    monkeypatch.setattr("tests.ingest.exports.first_notes", lambda: edited)
    write_hospital(tmp_path / "export", format)
    site.do("ingest")
    versions = site.store.table("notes", history=True)
    old, new = (versions[versions["replaced_at"].isna() == is_current] for is_current in (False, True))
    assert sorted(old["text"]) == sorted(before["text"])
    assert (len(new), set(old["replaced_at"])) == (120, set(new["available_time"]))
    assert new["available_time"].min().year > 2025
    assert len(site.store.table("events", history=True)) == len(events)


def test_where_dates_are_shifted_an_edit_counts_from_the_patient_s_newest_record(engine, bare):
    notes = HEADER + "1,p,2150-01-01 08:00,{}\n2,p,2150-03-01 08:00,later\n3,q,2190-01-01 08:00,other\n"
    write(bare.folder, "events/first.csv", EVENTS + "p,discharge,2150-03-04 12:00\n")
    for text in ("first", "edited"):
        write(bare.folder, "notes/all.csv", notes.format(text))
        bare.do("ingest")
    edit = bare.store.table("notes").set_index("text")["available_time"]["edited"]
    assert edit == pd.Timestamp("2150-03-04 12:00:00.000001")


def test_one_mistyped_year_does_not_hold_back_a_patient_s_other_edits(bare):
    for text in ("first", "edited"):
        write(
            bare.folder, "notes/all.csv", HEADER + f"1,p,2024-01-01 08:00,{text}\n2,p,2204-01-01 08:00,typo\n"
        )
        bare.do("ingest")
    assert bare.store.table("notes").set_index("text")["available_time"]["edited"].year < 2200


@pytest.mark.parametrize("then", [["run"], ["refresh", "--as-of", "2024-02-07"]])
@exhaustive_on_spark
def test_the_whole_file_mends_what_a_half_copied_one_gave(engine, site, capsys, then):
    note = HEADER + "cut,new,2024-01-20 10:00,Sepsis was ruled out\n"
    events = (site.folder / "events.csv").read_text().splitlines()
    death = "patient_id,kind,event_time\npatient0,death,2024-03-15\n"
    for text, died in [(note[: note.index(" ruled")], death[:-2]), (note, death)]:
        write(site.folder, "notes/night.csv", text)
        write(site.folder, "events.csv", died)
        site.do(*(["run"] if text != note else then))
    assert "1 rows had been cut short" in capsys.readouterr().err
    assert "sepsis" not in tokens_at(site, "new", "2024-01-21")
    notes = site.store.table("notes", filters=[("note_id", "=", "cut")])
    assert notes[["text", "available_time"]].values.tolist() == [
        ["Sepsis was ruled out", pd.Timestamp("2024-01-20 10:00")]
    ]
    found = site.store.table("events")
    assert (len(found), found.query("kind == 'death'")["event_time"].dt.day.tolist()) == (len(events), [15])


@pytest.mark.parametrize("kept", [10, 13])  # the day alone, which ends after the whole time; or another hour
def test_a_version_that_a_cut_row_replaced_goes_on(bare, kept):
    row = "note_id,patient_id,note_time,text,available_time\n1,p,2024-01-01 08:00,fever,2024-03-15 10:30"
    write(bare.folder, "notes/first.csv", row)
    bare.do("ingest")
    for text in (row[: row.index("2024-03") + kept], row + "\n"):
        write(bare.folder, "notes/again.csv", text)
        bare.do("ingest")
    versions = bare.store.table("notes", history=True).query("replaced_at != available_time")
    assert versions["available_time"].tolist() == [pd.Timestamp("2024-03-15 10:30")]
    assert len(bare.store.table("notes")) == 1


def test_a_file_that_gains_rows_after_one_without_a_line_end_loses_nothing(bare, capsys):
    for more in ("", "\n2,p,2024-01-02,cough"):
        write(bare.folder, "notes/log.csv", HEADER + "1,p,2024-01-01,fever" + more)
        bare.do("ingest")
    assert "cut short" not in capsys.readouterr().err
    assert sorted(bare.store.table("notes", history=True)["text"]) == ["cough", "fever"]


@pytest.mark.parametrize(
    "change", ["move", "copy", "move by copying", "out and back", "date_order", "encoding"]
)
def test_retracted_and_amended_notes_do_not_come_back(site, change):
    amended, retracted = first_notes()[:2]
    site.write("notes/night.csv", [replace(amended, text="gout"), replace(retracted, deleted=True)])
    site.do("refresh", "--as-of", "2024-02-06")
    before, first, settings = site.store.table("notes", history=True), site.folder / "notes/first.csv", {}
    (archive := site.folder / "notes/archive").mkdir()
    match change:
        case "move":
            first.rename(archive / "2023.csv")
        case "copy":
            shutil.copy(first, archive)
        case "move by copying":
            shutil.copy(first, archive / "2023.csv")
            first.unlink()
        case "out and back":
            first.rename(site.folder / "first.csv")
            site.do("refresh", "--as-of", "2024-02-06")
            (site.folder / "first.csv").rename(archive / "2023.csv")
        case _:
            settings = {f"sources__notes__{change}": "dmy" if change == "date_order" else "windows-1252"}
    site.do("refresh", "--as-of", "2024-02-07", **settings)
    pd.testing.assert_frame_equal(site.store.table("notes", history=True), before)


@pytest.mark.parametrize("names", [["a", "a", "a"], ["a", "b", "c"]])
def test_earlier_bytes_at_a_path_or_under_a_new_name_are_a_delivery(bare, names):
    for name, text in zip(names, "ABA", strict=True):
        write(bare.folder, f"notes/{name}.csv", HEADER + f"1,p,2024-01-01,{text}\n")
        bare.do("ingest")
        assert bare.store.table("notes")["text"].tolist() == [text]


def test_a_date_order_once_shown_is_remembered(bare, capsys):
    for number, date in enumerate(["25/03/2024", "03/04/2024"]):
        write(bare.folder, f"notes/{number}.csv", HEADER + f"{number},p,{date} 08:00,fever\n")
        bare.do("ingest")
    assert sorted(bare.store.table("notes")["note_time"].dt.month) == [3, 4]
    bare.do("ingest", sources__notes__date_order="mdy", expect=2)
    assert "`date_order` has changed" in capsys.readouterr().err
    bare.do("ingest", sources__notes__date_order="dmy")


def test_a_time_far_in_the_future_is_refused_unless_the_notes_lie_there(site, capsys):
    site.write("notes/typo.csv", [Row("typo", PATIENTS[0], "2204-01-01", "fever")])
    site.do("ingest")
    before = site.files()
    site.do("refresh", "--as-of", "2204-02-02", expect=2)
    assert "--as-of lies in the future" in capsys.readouterr().err
    assert site.files() == before
    shifted = [
        replace(note, note_id=f"new {note.note_id}", note_time=note.note_time.replace(year=2204))
        for note in first_notes()
    ]
    site.write("notes/shifted.csv", shifted)
    site.do("ingest")
    site.do("refresh", "--as-of", "2204-02-02")


def test_older_history_gets_a_remark_and_a_backfill_mends_it(engine, site, capsys):
    site.write("notes/night.csv", [Row("nightly", "new", day(34), "rash")])
    site.write("events.csv", [{"patient_id": "new", "event_time": day(34), "kind": "admission"}])
    site.do("refresh", "--as-of", "2024-02-06")
    assert "--backfill" not in capsys.readouterr().err
    site.write("notes/older.csv", [Row("older", "new", day(-400), "gout")])
    site.do("refresh", "--as-of", "2024-02-07")
    assert "1 undated rows are over 30 days old" in capsys.readouterr().err
    assert tokens_at(site, "new", day(-399)) == set()
    site.do("run", "--backfill")
    assert tokens_at(site, "new", day(-399)) == {"gout"}
    # The nights before it stay as they were.
    assert tokens_at(site, "new", day(35)) == set()
    assert site.store.table("events").query("patient_id == 'new'")["available_time"].dt.day.tolist() == [6]
    before = site.files()
    site.do("run", "--backfill")
    assert site.files() == before


@pytest.mark.parametrize(("good", "bad", "status"), [(0, 10, 0), (51, 49, 2), (380, 20, 0), (379, 21, 2)])
@pytest.mark.parametrize("fault", ["unreadable", "contradictory"])
def test_over_five_percent_of_rejects_stop_a_delivery_and_ten_never_do(site, good, bad, status, fault):
    rows = [Row(f"good{n}", PATIENTS[0], day(1), "rash") for n in range(good)]
    rows += [
        Row(f"bad{n}", PATIENTS[0], "soon", "x")
        if fault == "unreadable"
        else Row("bad", PATIENTS[0], day(1), f"text {n}")
        for n in range(bad)
    ]
    site.write("notes/night.csv", rows)
    site.do("ingest", expect=status)
    assert len(site.store.table("notes")) == 120 + good * (not status)


def numbered(site, spell_notes=str, spell_events=str, spell_cohort=str):
    numbers = range(1, 31)
    site.write("notes/first.csv", [Row(f"n{n}", spell_notes(n), day(1), "fever rash") for n in numbers])
    site.write(
        "events.csv",
        [{"patient_id": spell_events(n), "event_time": day(9), "kind": "death"} for n in numbers],
    )
    site.write("cohort.csv", [{"patient_id": spell_cohort(n), "index_time": day(2)} for n in numbers])


@pytest.mark.parametrize(
    ("spellings", "said"),
    [
        (
            {"spell_cohort": "{}.0".format},
            "cohort: only 0 of its 30 patient ids are among those of the notes, and 30",
        ),
        ({"spell_cohort": "{}.0".format}, "end in .0"),
        ({"spell_notes": "{:04}".format, "spell_cohort": "{:04}".format}, "leading zeros"),
        ({"spell_events": "MRN{}".format}, "ids of another kind"),
    ],
)
def test_ids_that_hardly_match_are_refused_with_the_cause(tmp_path, capsys, spellings, said):
    numbered(site := Site(tmp_path).create(), **spellings)
    site.do("run", expect=2)
    assert said in capsys.readouterr().err
    assert not site.warehouse.exists()


def test_erase_reports_near_twins(tmp_path, capsys):
    numbered(site := Site(tmp_path).create(), *["{:04}".format] * 3)
    site.do("ingest")
    write(tmp_path, "ids.txt", "7\n0008")
    site.do("erase", "--patients", tmp_path / "ids.txt")
    assert (
        "1 would match but for their spelling: they have lost their leading zeros" in capsys.readouterr().out
    )
    assert len(site.store.table("notes")) == 29


def test_a_code_waits_for_its_stay_s_end_whichever_delivery_that_came_in(engine, bare):
    header = "patient_id,kind,event_time,encounter_id,code,available_time\n"
    write(bare.folder, "notes/first.csv", HEADER + "1,p,2024-01-01,fever\n")
    write(
        bare.folder,
        "events/first.csv",
        header + "p,discharge,2024-01-09 12:00,1,,\np,admission,2024-02-01 08:00,2,,\n",
    )
    bare.do("ingest")
    codes = [
        ("ended", 1, ""),
        ("open", 2, ""),
        ("visit", 3, ""),
        ("none", "", ""),
        ("dated", 1, "2024-01-03 08:00"),
    ]
    lines = [f"p,diagnosis,2024-01-02 08:00,{stay},{code},{time}\n" for code, stay, time in codes]
    write(bare.folder, "events/codes.csv", header + "".join(lines) + "p,visit_end,2024-01-02 17:00,3,,\n")
    bare.do("ingest")
    available = bare.store.table("events").dropna(subset="code").set_index("code")["available_time"]
    assert available.pop("open").year > 2025
    assert available.dt.strftime("%d %H").to_dict() == {
        "ended": "09 12",
        "visit": "02 17",
        "none": "02 08",
        "dated": "03 08",
    }
