from datetime import datetime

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
        ("death", None, None),
        ("diagnosis", "ICD10", "I10"),
        ("diagnosis", "icd10cm", "I10"),
        ("diagnosis", "icd9cm", "042"),
        ("diagnosis", "unknown", "x"),
        ("er_visit", None, None),
    ]
    assert "admission" not in cells(sample(tmp_path, "events", "meds", admissions=["none"]), "kind")
