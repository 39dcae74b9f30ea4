"""Events that a format's tables correct, renumber or give twice."""

import json

import pandas as pd
import pytest

from tests.hospital import Site
from tests.ingest.exports import write

VISITS = "visit_occurrence_id,person_id,visit_start_date,visit_concept_id\n"


def site_with(folder, format):
    write(folder, "config.yaml", json.dumps({"sources": {"events": {"path": "in", "format": format}}}))
    return Site(folder)


def days(site, kind):
    return sorted(site.store.table("events").query("kind == @kind")["event_time"].dt.day)


def deliver_visits(site, *visits):
    write(
        site.folder,
        "in/VISIT_OCCURRENCE.csv",
        VISITS + "".join(f"{key},1,2022-06-0{day},9201\n" for key, day in visits),
    )
    site.do("ingest")
    return days(site, "admission")


def test_a_corrected_row_of_omop_edits_its_event(tmp_path):
    site = site_with(tmp_path, "omop")
    for day in (5, 8, 5):
        write(tmp_path, "in/DEATH.csv", f"person_id,death_date\n1,2022-07-0{day}\n")
        assert deliver_visits(site, (1, day), (2, 1)) == [1, day]
        assert days(site, "death") == [day]


def test_a_corrected_stay_of_mimic_edits_its_events(tmp_path):
    site = site_with(tmp_path, "mimic4")
    write(tmp_path, "in/diagnoses_icd.csv", "subject_id,hadm_id,seq_num,icd_code,icd_version\n1,7,1,042,9\n")
    for day in (5, 8):
        times = f"2150-06-0{day} 08:00,2150-06-1{day} 08:00,2150-06-1{day} 08:00"
        write(
            tmp_path, "in/admissions.csv", f"subject_id,hadm_id,admittime,dischtime,deathtime\n1,7,{times}\n"
        )
        site.do("ingest")
    assert [days(site, kind) for kind in ("admission", "discharge", "death", "diagnosis")] == [
        [8],
        [18],
        [18],
        [18],
    ]


def test_a_corrected_death_of_meds_edits_its_event(tmp_path):
    site = site_with(tmp_path, "meds")
    (tmp_path / "in").mkdir()
    for day in (5, 8):
        rows = pd.DataFrame({"subject_id": [1], "time": [pd.Timestamp(2022, 6, day)], "code": ["MEDS_DEATH"]})
        rows.to_parquet(tmp_path / "in/0.parquet")
        site.do("ingest")
    assert days(site, "death") == [8]


def test_renumbered_rows_and_repeated_keys_neither_double_nor_lose_events(engine, tmp_path):
    site = site_with(tmp_path, "omop")
    assert deliver_visits(site, (1, 1), (2, 2), (3, 3), (3, 4)) == [1, 2, 3, 4]
    assert deliver_visits(site, (1, 5), (2, 1), (7, 2), (8, 3), (9, 4)) == [1, 2, 3, 4, 5]
    assert len(site.store.table("events", history=True)) == 5


@pytest.mark.parametrize("key", ["", 1])
def test_an_event_that_was_stored_without_an_id_is_not_doubled(tmp_path, key):
    site = site_with(tmp_path, "omop")
    deliver_visits(site, ("", 1))
    assert deliver_visits(site, (key, 1), (2, 2)) == [1, 2]


@pytest.mark.slow
def test_a_death_that_two_merged_ids_had_is_kept_once(tmp_path):
    sources = {"events": {"path": "in", "format": "omop"}, "merges": {"path": "merges.csv"}}
    write(tmp_path, "config.yaml", json.dumps({"sources": sources}))
    write(tmp_path, "in/DEATH.csv", "person_id,death_date\n1,2022-07-05\n2,2022-07-05\n")
    site = Site(tmp_path)
    for pairs, deaths in [("", [5, 5]), ("1,2\n", [5]), ("", [5, 5])]:
        write(tmp_path, "merges.csv", "old_id,new_id\n" + pairs)
        site.do("ingest")
        assert days(site, "death") == deaths
