import random

import pytest

from tests.ingest.exports import cells, sample, write

LINES = "NOTE_ID,NOTE_CSN_ID,LINE,NOTE_TEXT\n"
INFO = "NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM,UNSIGNED_YN,DELETE_INSTANT_DTTM\n"
CONTACTS = "NOTE_ID,CONTACT_SERIAL_NUM,CONTACT_DATE_REAL,NOTE_STATUS_C,ENTRY_INSTANT_DTTM\n"


def read(folder, lines, info, contacts, **settings):
    write(folder, "HNO_NOTE_TEXT.csv", LINES + "\n".join(lines))
    write(folder, "HNO_INFO.csv", INFO + "\n".join(info))
    write(folder, "NOTE_ENC_INFO.csv", CONTACTS + "\n".join(contacts))
    return sample(folder, "notes", "epic", **settings)


@pytest.mark.parametrize("seed", range(5))
def test_lines_in_any_order_and_files_give_back_each_text(tmp_path, seed):
    rng = random.Random(seed)
    texts = {f"n{n}": "x" + "".join(rng.choices('ab ,"\né', k=rng.randint(0, 60))) for n in range(20)}
    lines = [
        {"id": name, "mrn": "Z1", "line": line, "note_text": text[start : start + 3], "entered": "2024-01-02"}
        for name, text in texts.items()
        for line, start in enumerate(range(0, len(text), 3), 1)
    ]
    lines += rng.sample(lines, 10)
    rng.shuffle(lines)
    for part in range(3):
        write(tmp_path, f"{part}.csv", lines[part::3])
    columns = {"NOTE_ID": "id", "pat_id": "mrn", "hno_note_text.entry_instant_dttm": "entered"}
    found = sample(tmp_path / "*.csv", "notes", "epic", columns=columns)
    assert (dict(cells(found, "note_id", "text")), found.tally.counts["read"]) == (texts, len(lines))


def test_each_contact_is_a_version_and_a_deletion_the_last(tmp_path):
    lines = [
        "1,a,1,no ",
        "1,a,2,NULL",
        "1,a,3,fever",
        "1,b,1,fever",
        "1,c,1,cough",
        "1,d,1,rash",
        "1,e,1,gout",
    ]
    contacts = ["1,a,,2,2024-01-02 15:00", "1,b,,2,2024-01-03 15:00", "1,c,66843,2,", "1,d,66843.01,2,"]
    found = read(
        tmp_path,
        lines,
        ["1,Z1,2024-01-02 09:00,N,2024-01-04 12:00"],
        [*contacts, "1,e,,1,2024-01-03 16:00"],
        timezone="Etc/GMT+5",
        timezones={"ENTRY_INSTANT_DTTM": "UTC"},
        statuses=[2],
        joiner="^",
    )
    assert cells(found, "available_time", "text", "deleted") == [
        ("01-02 15:00", "no ^^fever", False),
        ("01-03 15:00", "fever", False),
        ("01-05 04:59", "rash", False),
        ("01-05 05:00", None, True),
    ]
    assert found.tally.skips == {"another status": 1, "a later version has the same time": 1}


def test_a_version_that_is_not_whole_is_quarantined(tmp_path):
    lines = [
        "1,a,1,x",
        "1,a,3,x",
        "2,b,1,x",
        "2,b,1,y",
        "3,c,2,x",
        "4,d,1,x",
        "4,d,two,x",
        "5,z,1,x",
        "9,i,1,x",
    ]
    info = [f"{n},Z1,2024-01-02,{'Y' if n == 6 else 'N'}," for n in range(1, 8)]
    contacts = [f"{n},{name},,,2024-01-03" for n, name in enumerate("abcdefghi", 1)]
    found = read(tmp_path, [*lines, "6,f,1,x", "7,g,1,whole"], info, contacts)
    assert (cells(found, "text"), found.tally.skips) == (["whole"], {"unsigned": 1})
    assert found.tally.reasons == {
        "a line is missing": 5,
        "a line has two texts": 2,
        "NOTE_ENC_INFO does not tell its version's time": 1,
        "its note is not in HNO_INFO, or is there twice": 1,
    }


def test_text_that_names_no_version_waits_for_the_note_s_last(tmp_path):
    contacts = ["1,b,,,2024-01-09 10:00", "1,a,,,2024-01-02 10:00"]
    found = read(tmp_path, ["1,,1,x"], ["1,Z1,2024-01-02 09:00,,"], contacts)
    assert cells(found, "note_time", "available_time") == [("01-02 09:00", "01-09 10:00")]


@pytest.mark.parametrize("last", [["1,b,,,"], ["1,b,,,soon"], ["1,b,,,2024-03-01", "1,b,,,2024-03-02"]])
@pytest.mark.parametrize("contact", ["", "b"])
def test_a_contact_of_unknown_time_never_borrows_an_earlier_one(tmp_path, last, contact):
    found = read(
        tmp_path, [f"1,{contact},1,x"], ["1,Z1,2024-01-02 09:00,,"], ["1,a,,,2024-01-02 10:00", *last]
    )
    assert (len(found.rows), found.tally.reasons["NOTE_ENC_INFO does not tell its version's time"]) == (0, 1)


def test_without_times_the_last_serial_number_is_the_note(tmp_path):
    write(tmp_path, "HNO_NOTE_TEXT.csv", LINES + "1,10,1,final\n1,9,1,draft")
    write(
        tmp_path,
        "HNO_INFO.csv",
        "NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM,CREATE_INSTANT_DTTM\n1,Z1,2024-01-02,2024-01-05",
    )
    found = sample(tmp_path, "notes", "epic")
    assert cells(found, "text", "stated_time", "available_time") == [("final", None, "01-05 23:59")]
