from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from tests.ingest.exports import cells, sample, write


def shard(folder, name, *rows):
    rows = [(7, day and datetime(2024, 1, day, 10), code, text) for day, code, text in rows]
    write(
        folder,
        name,
        [dict(zip(("subject_id", "time", "code", "text_value"), row, strict=True)) for row in rows],
    )


def test_notes_are_the_named_codes_of_every_shard(tmp_path):
    shard(tmp_path, "data/train/0.parquet", (2, "NOTE//a", "x"), (2, "NOTE//a", "y"), (2, "LAB//1", "high"))
    shard(
        tmp_path,
        "data/held_out/0/1.parquet",
        (2, "NOTE//a", "x"),
        (None, "NOTE//b", "z"),
        (3, "NOTE//b", None),
    )
    write(tmp_path, "metadata/codes.parquet", [{"code": "NOTE//a"}])
    write(tmp_path, "labels/0.parquet", [{"subject_id": 7}])
    found = sample(tmp_path, "notes", "meds", codes=["NOTE//*"])
    assert cells(found, "patient_id", "text", "note_type") == [("7", "x", "NOTE//a"), ("7", "y", "NOTE//a")]
    assert found.tally.skips == {"another code": 1, "no time": 1, "no text": 1}
    assert cells(sample(tmp_path / "data/train", "notes", "meds", codes=["NOTE//a"]), "note_id") == cells(
        found, "note_id"
    )


def test_events_by_their_codes(tmp_path):
    codes = ["MEDS_DEATH", "MEDS_BIRTH", "Visit/ERIP", "DIAGNOSIS//ICD//10//I10", "ICD9CM/042", "ICD10/I10"]
    codes += ["DIAGNOSIS//x", "PROCEDURE//ICD//9//4019", "stay"]
    shard(tmp_path, "data/0.parquet", *((2, code, None) for code in codes))
    assert cells(sample(tmp_path, "events", "meds"), "kind", "code_system", "code") == [
        ("admission", None, None),
        ("birth", None, None),
        ("death", None, None),
        ("diagnosis", "ICD10", "I10"),
        ("diagnosis", "icd10cm", "I10"),
        ("diagnosis", "icd9cm", "042"),
        ("diagnosis", "unknown", "x"),
        ("er_visit", None, None),
        ("procedure", "ICD9Proc", "4019"),
    ]
    assert "admission" not in cells(sample(tmp_path, "events", "meds", admissions=["none"]), "kind")


def read(folder, names, *rows, **settings):
    """Each row has a day, a code and then the named columns."""
    table = pd.DataFrame(rows, columns=["time", "code", *names.split()]).assign(subject_id=7)
    for name in {"time", "end"} & set(table):
        table[name] = pd.Timestamp("2023-12-31 10:00") + pd.to_timedelta(table[name], "D")
    write(
        folder,
        "data/0.parquet",
        table.astype({name: np.float32 for name in table if name == "numeric_value"}),
    )
    return sample(folder, "events", "meds", **settings)


@pytest.mark.parametrize(
    ("table", "code", "meaning"),
    [
        (None, "GENDER//F", ("sex", None, "female", None)),
        ("hosp/patients", "MIMIC_IV_Gender/M", ("sex", None, "male", None)),
        ("person", "Gender/F", ("sex", None, "female", None)),
        (None, "HOSPITAL_DISCHARGE//HOME", ("discharge", None, None, None)),
        (None, "ICU_DISCHARGE//MICU", None),
        (None, "DISCHARGE_SUMMARY", None),
        (None, "MEDICATION//START//Warfarin", ("drug", "name", "Warfarin", "Warfarin")),
        (
            None,
            "MEDICATION//Senna/Docusate//Administered",
            ("drug", "name", "Senna/Docusate", "Senna/Docusate"),
        ),
        (None, "MEDICATION//Warfarin//Not Given", None),
        (None, "MEDICATION//STOP//Warfarin", None),
        (None, "MEDICATION//START//UNK", None),
        ("hosp/prescriptions", "MIMIC_IV_Drug/Insulin", ("drug", "name", "Insulin", "Insulin")),
        ("hosp/prescriptions", "NDC/00056017275", ("drug", "NDC", "00056017275", None)),
        ("drug_exposure", "HCPCS/J1644", ("drug", "HCPCS", "J1644", None)),
        (None, "PROCEDURE//ICD//10//5A1955Z", ("procedure", "ICD10PCS", "5A1955Z", None)),
        (None, "PROCEDURE//END//225792", None),
        ("hosp/procedures_icd", "ICD9Proc/40.19", ("procedure", "ICD9Proc", "40.19", None)),
        ("procedure", "SNOMED/80146002", ("procedure", "SNOMED", "80146002", None)),
        ("condition", "SNOMED/38341003", ("diagnosis", "SNOMED", "38341003", None)),
        ("observation", "SNOMED/224299000", None),
        ("observation", "ICD10CM/Z79.01", ("diagnosis", "icd10cm", "Z79.01", None)),
        (None, "LAB//RESULT//50971//mEq/L", ("lab", "MIMIC", "50971", "text")),
        (None, "LAB//50971//mEq/L", ("lab", "MIMIC", "50971", "text")),
        (None, "LAB//SPECIMEN_COLLECTED//50971", None),
        ("hosp/labevents", "MIMIC_IV_LABITEM/50971", ("lab", "MIMIC", "50971", "text")),
        ("measurement", "LOINC/2823-3", ("lab", "LOINC", "2823-3", "text")),
        ("note", "LOINC/11506-3", None),
        (None, "LOINC/11506-3", None),
    ],
)
def test_each_converter_s_spellings(tmp_path, table, code, meaning):
    found = read(tmp_path, "table text_value", (2, code, table, "text"))
    assert cells(found, "kind", "code_system", "code", "value_text") == ([meaning] if meaning else [])


def test_a_lab_has_its_number_as_it_was_written(tmp_path):
    rows = [(2, "LAB//1//mg", 1.1, 5.0), (2, "LOINC/2823-3", 0.3, None), (None, "LAB//2//mg", 1, None)]
    found = read(tmp_path, "numeric_value hadm_id", *rows, (None, "GENDER//F", None, None))
    assert cells(found, "code", "value", "encounter_id") == [
        ("1", 1.1, "5"),
        ("2823-3", 0.3, None),
        ("female", None, None),
    ]
    assert (found.tally.skips, found.tally.reasons) == ({"no time": 1}, {})


def test_meds_etl_gives_one_admission_for_each_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("noterep.ingest.parquet._BLOCK_ROWS", 2)
    found = read(
        tmp_path,
        "table visit_id end",
        (1, "MIMIC_IV_Admission/URGENT", "hosp/admissions", 1, 3),
        (1, "MIMIC_IV_Admission_Location/EMERGENCY ROOM", "hosp/admissions", 1, None),
        (3, "MIMIC_IV_Discharge_Location/HOME", "hosp/admissions", 1, None),
        (5, "Visit/IP", "visit", 2, 9),
        (5, "Visit/IP", "visit_detail", 2, 7),
        (7, "Visit/IP", "visit_detail", 2, 9),
        (11, "Visit/ER", "visit", 3, 12),
        (12, "CMS Place of Service/21", "visit", 3, 12),  # where that visit was discharged to
        (14, "Visit/IP", None, 4, None),
        (15, "Visit/IP", None, 4, None),
    )
    assert cells(found, "kind", "encounter_id", "event_time", clock="%d") == [
        ("admission", "1", "01"),
        ("admission", "2", "05"),
        ("admission", "4", "14"),
        ("discharge", "1", "03"),
        ("discharge", "2", "09"),
        ("er_visit", "3", "11"),
    ]
    assert not found.tally.remarks


def test_without_an_admission_the_codes_of_visits_are_listed(tmp_path):
    rows = [(1, "ENCOUNTER//ward"), (2, "ENCOUNTER//ward"), (2, "LAB//1"), (2, "BMI")]
    ((remark, count),) = read(tmp_path, "", *rows).tally.remarks.items()
    assert ("ENCOUNTER//ward" in remark, "`admissions`" in remark, count) == (True, True, 2)
    assert not read(tmp_path, "", *rows, admissions=["ENCOUNTER//*"]).tally.remarks


@pytest.mark.parametrize(("settings", "days"), [({}, "12"), ({"observation_stays": True}, "1234")])
def test_only_stays_are_admissions(tmp_path, settings, days):
    codes = [
        *("ADMISSION", "HOSPITAL_ADMISSION//OBSERVATION ADMIT//X"),
        *("MIMIC_IV_Admission/EU OBSERVATION", "HOSPITAL_ADMISSION//AMBULATORY OBSERVATION//X"),
        *("ADMISSION_WEIGHT", "HOSPITAL_ADMISSION_SOURCE//X", "ED_REGISTRATION_CLERK"),
    ]
    found = read(tmp_path, "", *enumerate(codes, 1), **settings)
    assert cells(found, "kind", "event_time", clock="%d") == [("admission", f"0{day}") for day in days]
