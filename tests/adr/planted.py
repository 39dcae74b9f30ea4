"""A ward whose cases a test writes itself, so that it depends on no finder."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.decisions import Decision, current_cases, record_decisions
from noterep.adr.tables import CASE_NOTES, CASES
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import open_writer
from tests.adr.ward import Ward

BLEED = "Melena, likely from warfarin."
RASH = "Rash after amoxicillin."
NOTES = {
    "a1": ("ann", f"Seen today 🙂🙂. {BLEED} It settled once warfarin was held."),
    "a2": ("ann", f"Copied:\n{BLEED.upper()}"),
    "a3": ("ann", "Melena again on warfarin."),
    "b1": ("bob", f"{RASH} Zebulon is well."),
    "c1": ("cat", "Cough since lisinopril."),
}


def case(name, drug, event, sentences, confidence=0.5, **more):
    """`sentences` has each note's, the quoted one first."""
    return {
        "case_id": name,
        "drug": drug,
        "event": event,
        "confidence": confidence,
        "notes": sentences,
    } | more


def bleed(name="bleed", more_notes=None, **more):
    answers = {"q2": "yes", "q2_source": "rules", "q2_note_id": "a1", "q2_start": 15, "q2_end": 44}
    scored = answers | {"total": 2, "category": "possible", "drug_class": "anticoagulant"}
    return case(name, "warfarin", "melena", {"a1": BLEED} | (more_notes or {}), 0.9, **scored | more)


def rash(name="rash"):
    return case(name, "amoxicillin", "rash", {"b1": RASH})


class Planted(Ward):
    def fill(self):
        self.create()
        rows = [
            {"note_id": name, "patient_id": patient, "note_time": f"2024-01-0{name[1]} 10:00", "text": text}
            for name, (patient, text) in NOTES.items()
        ]
        self.write("notes/first.csv", rows)
        self.do("ingest")
        return self.plant(bleed(), rash())

    def copy_to(self, folder):
        self.cohort = None
        return Planted(super().copy_to(folder).folder)

    def plant(self, *cases):
        stored = {
            note["note_id"]: note for note in self.reader.read("notes").sort_by("available_time").to_pylist()
        }
        rows, notes = [], []
        for each in cases:
            own = [self._note(each, stored[name], sentence) for name, sentence in each["notes"].items()]
            times = {"first_time": own[0]["note_time"], "last_time": own[-1]["note_time"]}
            unknown = {f"q{number}": "unknown" for number in range(1, 11)} | {"total": 0}
            rows.append(own[0] | times | unknown | {"past": False, "linked": False} | each)
            notes += own
        with open_writer(str(self.warehouse)) as writer:
            for table, own in ((CASES, rows), (CASE_NOTES, notes)):
                writer.write(table, pa.Table.from_pylist(own, table.schema), replace=True)
            writer.publish("plant", {}, {})
        return self

    @staticmethod
    def _note(case, note, sentence):
        start = note["text"].index(sentence)
        spans = {"start": start, "end": start + len(sentence)}
        for kind in ("drug", "event"):
            if (found := note["text"].lower().find(case[kind], start)) >= 0:
                spans |= {f"{kind}_start": found, f"{kind}_end": found + len(case[kind])}
        return note | spans | {"case_id": case["case_id"], "sentence": sentence, "repeats": False}

    @property
    def reader(self):
        return Warehouse(str(self.warehouse))

    def decide(self, case_id=None, status=None, reviewer="Ada", **more):
        """Gives the refusal, or None."""
        decision = Decision(case_id=case_id, status=status, reviewer=reviewer, **more)
        return record_decisions(self.reader, [decision])[0].refusal

    def case(self, case_id):
        return current_cases(self.reader).filter(pc.field("case_id") == case_id).to_pylist()[0]

    def statuses(self):
        return dict(self.store.table("adr_cases", columns=["case_id", "status"]).values.tolist())

    def erase(self, patient, **settings):
        (self.folder / "erase.txt").write_text(patient)
        self.do("erase", "--patients", self.folder / "erase.txt", **settings)
