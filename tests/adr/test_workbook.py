"""The workbook of cases, out through `adr export` and back through `answers`."""

import csv
import shutil

import openpyxl
import pandas as pd
import pytest

from noterep.adr.decisions import read_decisions
from noterep.adr.workbook.layout import COLUMNS, TYPED
from tests.adr.planted import BLEED, Planted, bleed, case, rash

HEADINGS = {column.name: column.heading for column in COLUMNS}
NAMES = list(HEADINGS)


class Desk(Planted):
    def exported(self):
        """The workbook's rows, by case."""
        self.adr("export", "--out", self.folder / "out")
        rows = openpyxl.load_workbook(self.folder / "out/cases.xlsx").active.iter_rows(2, values_only=True)
        return {row["case_id"]: row for row in (dict(zip(NAMES, row, strict=True)) for row in rows)}

    def hand_in(self, name, *rows, above=()):
        lines = [
            *above,
            [HEADINGS.get(name, name) for name in rows[0]],
            *([row.get(name) for name in rows[0]] for row in rows),
        ]
        if name.endswith(".csv"):
            with (self.folder / "answers" / name).open("w", newline="") as file:
                csv.writer(file, delimiter=";").writerows(lines)
        else:
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(self.folder / "answers" / name)
        self.do("ingest")

    def returned(self):
        self.exported()
        path = self.folder / "out/returned.csv"
        return pd.read_csv(path).reason.tolist() if path.exists() else []

    def history(self):
        return [
            tuple(row.values())
            for row in read_decisions(self.reader).select(["case_id", "status"]).to_pylist()
        ]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("workbook") / "ward").fill()
    desk.plant(bleed(), rash(), case("cough", "lisinopril", "=cough", {"c1": "Cough since lisinopril."}, 0.1))
    return desk, desk.exported()


@pytest.fixture
def desk(first, tmp_path):
    return Desk(first[0].copy_to(tmp_path / "ward").folder)


@pytest.fixture
def rows(first):
    return first[1]


def test_it_has_the_open_cases_with_their_evidence_and_lists_to_choose_from(first, rows):
    assert list(rows) == ["bleed", "rash", "cough"]
    assert rows["bleed"]["quotation"] == f'"{BLEED}"'
    assert f'Q2 Came after the drug? Yes. "{BLEED}"' in rows["bleed"]["found"]
    assert rows["cough"]["event"] == "'=cough"
    assert not any(row[name] for row in rows.values() for name in TYPED)
    sheet = openpyxl.load_workbook(first[0].folder / "out/cases.xlsx").active
    lists = {
        NAMES[next(iter(each.ranges)).min_col - 1]: each.formula1
        for each in sheet.data_validations.dataValidation
        if each.type
    }
    assert list(lists) == [
        "decision",
        "seriousness",
        "preventability",
        "outcome",
        *(f"q{n}" for n in range(1, 11)),
    ]
    assert lists["decision"] == '"confirmed,dismissed,duplicate"'


def test_a_filled_workbook_is_kept_and_becomes_decisions_once(desk, capsys):
    book = openpyxl.load_workbook(path := desk.folder / "out/cases.xlsx")
    typed = {
        "decision": "confirmed",
        "reviewer": "Ada",
        "seriousness": "hospitalization",
        "comment": "Told her.",
    }
    for name, value in (typed | {"q2": "yes", "q3": "yes", "q3_evidence": '"it SETTLED  once"'}).items():
        book.active.cell(2, NAMES.index(name) + 1, value)
    book.active.cell(3, NAMES.index("decision") + 1, "dismissed")
    book.save(path)
    desk.adr("export", "--out", path.parent, expect=2)
    assert "has been filled in" in capsys.readouterr().err

    shutil.move(path, desk.folder / "answers/monday.xlsx")
    desk.do("ingest")
    assert desk.statuses() == {"bleed": "confirmed", "rash": "dismissed", "cough": "new"}
    found = desk.case("bleed")
    assert [found[name] for name in ("q2_evidence", "q3_evidence", "q3_source", "total")] == [
        BLEED,
        "It settled once",
        "reviewer",
        3,
    ]
    assert desk.case("rash")["reviewer"] == "Ada"

    desk.decide("rash", "confirmed", "Bea")
    book.active.title = "Saved again"
    for name in ("monday.xlsx", "copy.xlsx"):
        book.save(desk.folder / "answers" / name)
    desk.do("ingest")
    assert desk.history() == [("bleed", "confirmed"), ("rash", "dismissed"), ("rash", "confirmed")]
    assert desk.returned() == []
    listing = pd.read_csv(desk.folder / "out/line-listing.csv", index_col="case_id")
    assert listing.loc[
        "bleed", ["first_seen", "seriousness", "category", "reviewer", "sentence"]
    ].tolist() == ["2024-01-01", "hospitalization", "possible", "Ada", BLEED]
    assert list(listing.index) == ["bleed", "rash"]


@pytest.mark.parametrize("kept", [["case_id"], ["patient_id", "drug", "event"], NAMES[:3] + NAMES[-2:]])
def test_it_survives_sorting_deleting_a_title_capitals_and_csv(desk, rows, kept):
    def mangled(name, decision):
        return {key.upper(): rows[name][key].upper() for key in kept} | {
            "Decision": decision,
            "REVIEWER": "Ada",
        }

    desk.hand_in(
        "a.csv", mangled("cough", " Duplicate"), mangled("bleed", "CONFIRM"), above=[["May's cases"], []]
    )
    assert desk.statuses() == {"bleed": "confirmed", "rash": "new", "cough": "duplicate"}


@pytest.mark.slow
def test_a_workbook_corrects_itself_but_undoes_nothing_that_it_has_not_seen(desk, rows):
    def filled(name, decision, **more):
        return rows[name] | {"decision": decision, "reviewer": "Ada"} | more

    desk.decide("rash", "confirmed", "Bea")
    desk.hand_in("a.xlsx", filled("bleed", "confirmed"), filled("rash", "dismissed"))
    desk.hand_in("a.xlsx", filled("bleed", "dismissed"), filled("rash", "dismissed"))
    desk.hand_in("a.xlsx", filled("bleed", "confirmed"), filled("rash", "dismissed"))
    assert desk.statuses() == {"bleed": "dismissed", "rash": "confirmed", "cough": "new"}
    assert sorted(desk.returned()) == [
        "it is an earlier form of a row that has been changed since",
        "the case was decided otherwise after this workbook was written",
    ]

    # The next workbook has the returned cases, and may overrule. An older one may still add what is missing.
    again = desk.exported()
    assert again["rash"]["remark"].startswith("RETURNED: the case was decided otherwise")
    desk.hand_in("b.xlsx", again["rash"] | {"decision": "dismissed", "reviewer": "Ada"})
    desk.hand_in("c.xlsx", filled("bleed", "dismissed", comment="A typo."))
    assert (desk.case("rash")["status"], desk.case("bleed")["comment"]) == ("dismissed", "A typo.")
    assert desk.returned() == []


def test_a_note_that_came_after_the_export_reopens_the_case(desk, rows):
    desk.plant(bleed(more_notes={"a3": "Melena again on warfarin."}))
    desk.hand_in("a.xlsx", rows["bleed"] | {"decision": "dismissed", "reviewer": "Ada"})
    assert 'dismissed by Ada, and has new evidence: "Melena again' in desk.exported()["bleed"]["remark"]


def test_unusable_rows_are_returned_until_they_are_mended(desk, rows, capsys):
    good = rows["bleed"] | {"decision": "confirmed", "reviewer": "Ada"}
    faults = {
        "no case has this ID": {"case_id": "lost"},
        "its case ID belongs to another drug": {"drug": "warfrin"},
        "its case ID belongs to another patient": {"patient_id": "bob"},
        "unreadable q4": {"q4": "perhaps"},
        "unreadable decision": {"decision": "maybe"},
        "the evidence for Q3 is in none of the patient's notes": {"q3": "yes", "q3_evidence": "Zebulon"},
        "Q5 has evidence but no answer": {"q5_evidence": "Seen today"},
        "it names no reviewer": {"reviewer": None},
        "its comment has over 4,000 characters": {"comment": "x" * 4001},
    }
    other = rows["rash"] | {"decision": "dismissed", "reviewer": "Bea"}
    desk.hand_in("a.xlsx", *(good | fault for fault in [*faults.values()] * 2), other)
    assert desk.history() == [("rash", "dismissed")]
    assert sorted(desk.returned()) == sorted([*faults] * 2)
    assert not any(secret in capsys.readouterr().err for secret in ("Zebulon", "warfrin", "perhaps"))
    desk.hand_in("a.xlsx", good, other)
    assert (desk.case("bleed")["status"], desk.returned()) == ("confirmed", [])


def test_an_erased_patient_stays_out(desk, rows):
    desk.hand_in("a.xlsx", rows["rash"] | {"decision": "maybe", "comment": "Zebulon", "patient_id": None})
    desk.erase("bob")
    filled = rows["rash"] | {"decision": "confirmed", "reviewer": "Ada", "comment": "Zebulon"}
    desk.hand_in("b.xlsx", filled, filled | {"patient_id": None}, filled | {"patient_id": "BOB"})
    assert desk.files_with("Zebulon", "bob", "BOB") == []
    assert list(desk.exported()) == ["bleed", "cough"]


@pytest.mark.slow
def test_a_released_sheets_bad_rows_are_returned_and_do_not_stop_the_night(desk):
    row = {"note_id": "a1", "drug": "warfrin", "event": "melena", "question": 3, "answer": "yes"}
    desk.write("answers/a.csv", [*[row] * 12, row | {"drug": "Coumadin", "question": 2}])
    desk.do("ingest", expect=2)
    desk.do("refresh")
    assert desk.store.table("answers").drug.tolist() == ["warfarin"]
    assert set(desk.returned()) == {"the drug is unknown, and is not in the note"}
    desk.write("answers/b.csv", [row | {"drug": "warfarin"}])
    desk.do("ingest")
    assert desk.returned() == []
