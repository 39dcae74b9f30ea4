"""Faults that people have reported in other tools, each as a small input with its right result.

Three need more than a kernel, and are tested where their code is: test patients in pre-training
(tests/commands/test_run.py), paragraphs past BERT's limit (tests/adr), and Spark NLP's offsets (tests/text).
"""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

import noterep
from noterep.core.arrays import ALWAYS, NEVER, TIME
from noterep.engine.jars import delta_jars
from noterep.ingest import ccs
from noterep.timeline.coverage import Span
from noterep.timeline.labels import Timeline, built_in_task
from noterep.timeline.settings import OUTCOME_KINDS
from noterep.timeline.windows import Windows
from tests.hospital import Site
from tests.ingest.exports import cells, sample, write

STAYS = """SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME
A,1,2150-05-01 10:00,2150-05-09 15:00
B,2,2150-05-01 10:00,2150-05-09 15:00"""
YEAR = timedelta(days=365)


def rows_at(index_time, patients="AB"):
    times = pa.array([datetime.fromisoformat(index_time).replace(tzinfo=UTC)] * len(patients), TIME)
    return pa.table({"patient_id": list(patients), "index_time": times})


def mimic_events(folder, format="mimic3", **tables):
    for name, text in {"ADMISSIONS": STAYS, **tables}.items():
        write(folder, f"{name}.csv", text)
    return sample(folder, "events", format).rows


def outcomes(events, rows, task):
    labels = Timeline(rows, events, "UTC").labels(
        built_in_task(task).events, YEAR, dict.fromkeys((*OUTCOME_KINDS, "diagnosis"), Span(ALWAYS, NEVER))
    )
    reasons = [[reason for reason, holds in labels.unknown.items() if holds[row]] for row in range(len(rows))]
    return [
        reason[0] if reason else bool(outcome)
        for outcome, reason in zip(labels.outcome, reasons, strict=True)
    ]


def test_a_multi_line_csv_keeps_its_newline_quotes_and_backslash(tmp_path):
    text = 'ROW_ID,SUBJECT_ID,CHARTDATE,ISERROR,TEXT\n1,7,2150-05-01,,"Says ""dizzy"", BP 90/60\nPlan: fluids \\"\n'
    write(tmp_path, "NOTEEVENTS.csv", text + '2,7,2150-05-01,,"Better."\n')
    assert cells(sample(tmp_path, "notes", "mimic3"), "text") == [
        "Better.",
        'Says "dizzy", BP 90/60\nPlan: fluids \\',
    ]


def test_a_code_keeps_its_zeros_so_only_one_patient_has_hiv(tmp_path):
    events = mimic_events(tmp_path, DIAGNOSES_ICD="SUBJECT_ID,HADM_ID,ICD9_CODE\nA,1,042\nB,2,0042")
    assert outcomes(events, rows_at("2150-05-03"), "ccs_5") == [True, False]


def test_an_e_code_is_read_in_its_own_system_or_counted_as_ambiguous(tmp_path):
    codes = "subject_id,hadm_id,icd_code,icd_version\nA,1,E8342,9\nA,1,E8342,10\nA,1,E8342,"
    events = mimic_events(tmp_path, "mimic4", DIAGNOSES_ICD=codes).filter(
        pa.compute.field("kind") == "diagnosis"
    )
    events = events.sort_by([("code_system", "descending")])
    *known, unknown = ccs.categories(events["code_system"], events["code"])
    assert ([ccs.names()[number] for number in known], unknown) == (
        ["E Codes: Transport; not MVT", "Other nutritional; endocrine; and metabolic disorders"],
        ccs.AMBIGUOUS,
    )
    assert Timeline(rows_at("2150-05-03"), events, "UTC").code_counts()["ambiguous"] == 1


def test_an_undated_diagnosis_is_no_input_before_discharge(tmp_path):
    events = mimic_events(tmp_path, DIAGNOSES_ICD="SUBJECT_ID,HADM_ID,ICD9_CODE\nA,1,4019")
    coded = [
        Timeline(rows_at(day), events, "UTC").prior_codes(YEAR).sum() for day in ("2150-05-03", "2150-05-10")
    ]
    assert coded == [0, 1]


@pytest.mark.slow
def test_a_later_death_changes_the_label_and_not_the_vector(engine, site):
    twins = {"A": "2024-03-12", "B": None}
    notes = [
        {"note_id": name, "patient_id": name, "note_time": "2024-01-25", "text": "fever rash"}
        for name in twins
    ]
    site.write("notes/twins.csv", notes)
    site.write("events.csv", [{"patient_id": "A", "event_time": twins["A"], "kind": "death"}])
    site.do("ingest")
    site.do("annotate")
    rows = rows_at("2024-02-01")
    dead, living = site.glove().at(rows.to_pandas())["vector"]
    assert np.array_equal(dead, living)
    assert dead.any()
    assert outcomes(sample(site.folder / "events.csv", "events").rows, rows, "mortality") == [True, False]


def test_a_row_that_sees_a_note_of_its_patient_s_death_has_no_label(tmp_path):
    note = "ROW_ID,SUBJECT_ID,CHARTDATE,CHARTTIME,TEXT\n"
    note += '1,A,2150-06-10,2150-06-10 08:00,"Pronounced at 07:40, family present"'
    events = mimic_events(tmp_path, PATIENTS="SUBJECT_ID,DOD\nA,2150-06-10 00:00:00\nB,", NOTEEVENTS=note)
    rows = rows_at("2150-06-10 12:00")
    assert len(Windows(rows, sample(tmp_path, "notes", "mimic3").rows, YEAR).seen_notes()) == 1
    assert outcomes(events, rows, "mortality") == ["An event on the index day has no time", False]


def test_a_patient_who_is_dead_with_no_date_is_no_survivor(tmp_path):
    events = mimic_events(tmp_path, PATIENTS="SUBJECT_ID,DOD,EXPIRE_FLAG\nA,,1\nB,,0")
    assert outcomes(events, rows_at("2150-05-03"), "mortality") == ["Dead, with no date", False]
    dated_later = mimic_events(tmp_path, PATIENTS="SUBJECT_ID,DOD,EXPIRE_FLAG\nA,2150-05-09,1\nB,,0")
    assert outcomes(pa.concat_tables([events, dated_later]), rows_at("2150-05-03"), "mortality") == [
        True,
        False,
    ]


def test_negation_cues_do_not_interfere():
    annotator = noterep.Annotator({word: word for word in ("blood", "rash", "cough")})
    found = [
        *annotator.annotate("Stool is negative for blood."),
        *annotator.annotate("Rash: none\nCough: yes"),
    ]
    assert {mention.concept_id: mention.negated for mention in found} == {
        "blood": True,
        "rash": True,
        "cough": False,
    }


def test_an_emoji_is_one_character():
    (mention,) = noterep.Annotator({"melena": "M"}).annotate("🙂 melena today")
    assert (mention.start, mention.end) == (2, 8)


@pytest.mark.slow
@pytest.mark.parametrize("has_jars", [True, False])
def test_jars_come_from_a_folder_and_are_named_if_it_lacks_them(tmp_path, has_jars):
    site, jars, home = Site(tmp_path / "site").create(), tmp_path / "jars", tmp_path / "home"
    jars.mkdir()
    for jar in delta_jars() if has_jars else ():
        (jars / jar.name).symlink_to(jar)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    environment |= {
        "NOTEREP_JARS": str(jars),
        "XDG_CACHE_HOME": str(home),
        "JAVA_TOOL_OPTIONS": f"-Duser.home={home}",
    }
    command = [
        sys.executable,
        "-m",
        "noterep",
        *site.arguments("ingest", sources="{notes: {path: notes}}", cohort="{}", engine="spark"),
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == (0 if has_jars else 2)
    assert has_jars or all(jar.name in done.stderr for jar in delta_jars())
    assert not list(home.rglob("*.jar"))  # nothing was fetched
