import pytest

from tests.ingest.exports import cells, sample, write

ADMISSIONS = """SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME,DEATHTIME,ADMISSION_TYPE,EDREGTIME
7,1,2150-05-01 10:00:00,2150-05-09 15:00:00,2150-05-09 15:00:00,EMERGENCY,2150-05-01 06:00:00
7,2,2150-05-09 18:00:00,2150-05-09 17:00:00,2150-05-09 17:00:00,EMERGENCY,
8,3,2150-06-01 10:00:00,,,EU OBSERVATION,2150-06-01 09:00:00
"""


def test_when_a_note_of_mimic_iii_could_be_read(tmp_path):
    lines = [
        "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT",
        "1,7,1,2150-05-02,2150-05-02 08:00:00,2150-05-02 09:00:00,Physician ,,a",
        "2,7,1,2150-05-02,2150-05-02 08:00:00,2150-05-02 07:00:00,Nursing,,b",
        "3,7,,2150-05-02,,,ECG,,c",
        "4,7,1.0,2150-05-07,,,Discharge summary,,d",
        "5,7,,2150-05-07,,,Discharge summary,,e",
        "6,8,3,2150-06-02,,,Discharge summary,,f",
        "7,7,1,2150-05-02,,,Nursing,1,g",
    ]
    write(tmp_path, "NOTEEVENTS.csv", "\n".join(lines))
    write(tmp_path, "ADMISSIONS.csv", ADMISSIONS)
    found = sample(tmp_path, "notes", "mimic3")
    assert cells(found, "text", "note_time", "available_time") == [
        ("a", "05-02 08:00", "05-02 09:00"),
        ("b", "05-02 08:00", "05-02 08:00"),
        ("c", "05-02 23:59", "05-02 23:59"),
        ("d", "05-07 23:59", "05-09 15:00"),
        ("e", "05-07 23:59", "05-07 23:59"),
    ]
    assert found.tally.skips == {"marked as an error": 1}
    assert found.tally.reasons == {"its stay has no discharge time in ADMISSIONS": 1}
    assert list(found.tally.remarks.values()) == [1]


def test_when_a_note_of_mimic_iv_could_be_read(tmp_path):
    header = "note_id,subject_id,hadm_id,note_type,charttime,storetime,text\n"
    summaries = "7-DS-1,7,1,DS,2150-05-08 00:00:00,2150-05-07 12:00:00,a\n"
    summaries += "7-AD-2,7,1,AD,2150-05-09 00:00:00,2150-05-20 12:00:00,b\n"
    reports = "7-RR-1,7,,RR,2150-05-02 08:00:00,2150-05-02 09:00:00,c\n7-RR-2,7,1,RR,2150-05-02 08:00:00,,d\n"
    write(tmp_path, "note/discharge.csv", header + summaries)
    write(tmp_path, "note/radiology.csv", header + reports)
    write(tmp_path, "note/radiology_detail.csv", "note_id,field_name\n")
    write(tmp_path, "hosp/admissions.csv", ADMISSIONS)
    assert cells(sample(tmp_path, "notes", "mimic4", "Etc/GMT+5"), "text", "available_time") == [
        ("a", "05-09 20:00"),
        ("b", "05-20 17:00"),
        ("c", "05-02 14:00"),
        ("d", "05-03 04:59"),
    ]


def test_stays_deaths_and_diagnoses(tmp_path):
    write(tmp_path, "admissions.csv", ADMISSIONS)
    write(
        tmp_path, "patients.csv", "subject_id,dod,expire_flag\n7,2150-05-09,1\n8,2150-09-01,1\n9,,1\n10,,0\n"
    )
    codes = "subject_id,hadm_id,icd_code,icd_version\n7.0,1,0042 ,9.0\n7,2,I10,10\n7,1,,9\n8,3,I10,10\n"
    write(tmp_path, "diagnoses_icd.csv", codes)
    found = sample(tmp_path, "events", "mimic4")
    assert cells(found, "patient_id", "kind", "event_time", "code") == [
        ("7", "admission", "05-01 10:00", None),
        ("7", "death", "05-09 15:00", None),
        ("7", "diagnosis", "05-09 15:00", "0042"),
        ("7", "diagnosis", "05-09 18:00", "I10"),
        ("7", "discharge", "05-09 15:00", None),
        ("7", "er_visit", "05-01 06:00", None),
        ("8", "death", "09-01 23:59", None),
        ("8", "er_visit", "06-01 09:00", None),
        ("9", "death", None, None),
    ]
    assert set(found.tally.skips) == {
        "a stay after death, such as an organ donor's",
        "an observation stay",
        "a death that ADMISSIONS has",
        "alive",
        "no code",
        "no time",
    }
    assert found.tally.reasons == {"its stay has no discharge time in ADMISSIONS": 1}
    observed = sample(tmp_path, "events", "mimic4", observation_stays=True)
    assert ("8", "admission") in cells(observed, "patient_id", "kind")


def test_an_observation_admit_is_a_stay(tmp_path):
    types = ["OBSERVATION ADMIT", "EU OBSERVATION", "DIRECT OBSERVATION", "AMBULATORY OBSERVATION", "URGENT"]
    lines = [f"{n},{n},2150-05-01 10:00,2150-05-04 10:00,{name}" for n, name in enumerate(types)]
    header = "subject_id,hadm_id,admittime,dischtime,admission_type"
    write(tmp_path, "admissions.csv", "\n".join([header, *lines]))
    found = sample(tmp_path, "events", "mimic4")
    assert cells(found, "kind", "encounter_id") == [(k, n) for k in ("admission", "discharge") for n in "04"]


def test_procedures_drugs_and_labs(tmp_path):
    write(tmp_path, "admissions.csv", ADMISSIONS)
    procedures = "subject_id,hadm_id,chartdate,icd_code,icd_version\n7,1,2150-05-02,4019,9\n"
    write(tmp_path, "procedures_icd.csv", procedures + "7,1,2150-05-02,5A1955Z,10\n8,3,2150-06-02,4019,9")
    drugs = "subject_id,hadm_id,starttime,drug,ndc\n7,1,2150-05-02 08:00,Warfarin,56017275.0\n"
    write(tmp_path, "prescriptions.csv", drugs + "7,1,2150-05-02 08:00,Insulin,0\n7,1,,Senna,0")
    labs = [
        "subject_id,hadm_id,itemid,charttime,storetime,value,valuenum,ref_range_lower,ref_range_upper,flag",
        "7,1,1,2150-05-02 08:00,2150-05-02 09:30,___,8.2,0.9,1.1,abnormal",
        "7,,2,2150-05-02 08:00,2150-05-02 07:00,3.1,3.1,3.3,5.1,abnormal",
        "7,1,3,2150-05-02 08:00,,NEG,,,,",
        "7,1,4,2150-05-02 08:00,,___,,,,",
    ]
    write(tmp_path, "labevents.csv", "\n".join(labs))
    found = sample(tmp_path, "events", "mimic4")
    assert cells(found, "code_system", "code", "event_time", "value_text", kinds="drug procedure") == [
        ("ICD10PCS", "5A1955Z", "05-09 15:00", None),
        ("ICD9Proc", "4019", "05-09 15:00", None),
        ("NDC", "00056017275", "05-02 08:00", "Warfarin"),
        ("name", "Insulin", "05-02 08:00", "Insulin"),
    ]
    assert cells(found, "code", "encounter_id", "value", "value_text", "flag", kinds="lab") == [
        ("1", "1", 8.2, None, "high"),
        ("2", None, 3.1, None, "low"),
        ("3", "1", None, "NEG", None),
        ("4", "1", None, None, None),
    ]
    assert cells(found, "code", "stated_time", kinds="lab")[:2] == [
        ("1", "05-02 09:30"),
        ("2", "05-02 08:00"),
    ]
    assert (found.tally.skips["no time"], found.tally.reasons) == (2, {})


@pytest.mark.parametrize(
    ("format", "columns", "cells_of_birth", "born"),
    [
        ("mimic3", "DOB", "2094-03-05 00:00:00", "2094-03-05"),
        ("mimic3", "DOB", "1850-05-01 00:00:00", "2060-01-01"),
        ("mimic3", "DOB", "1901-05-01 00:00:00", "2111-01-01"),
        ("mimic4", "anchor_age,anchor_year", "52,2150", "2098-01-01"),
    ],
)
def test_birth_and_sex(tmp_path, format, columns, cells_of_birth, born):
    write(tmp_path, "admissions.csv", ADMISSIONS)
    write(tmp_path, "patients.csv", f"subject_id,gender,dod,{columns}\n7,F,,{cells_of_birth}")
    found = sample(tmp_path, "events", format)
    assert cells(found, "event_time", "code", kinds="birth sex", clock="%F") == [
        (born, None),
        (None, "female"),
    ]
