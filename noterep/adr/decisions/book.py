"""Records reviewers' decisions, and reads the cases as they stand with them.

Decisions are kept in a journal, so they need no lock on the warehouse, and no repair of it touches them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.decisions.decision import Decision, MissedCase
from noterep.adr.decisions.drafting import (
    RefusedError,
    cited_note_ids,
    decided,
    missed_case,
    shown_versions,
    signed,
)
from noterep.adr.decisions.overlay import (
    CONFIRMED,
    DECISIONS,
    NEW,
    STORED_DECISIONS,
    is_same_case,
    laid_over,
    last_by,
    notes_by_case,
    notes_of_decisions,
    with_current_ids,
)
from noterep.adr.tables import CASE_NOTES, CASES, Row
from noterep.core.arrays import as_array, conform, with_columns
from noterep.ingest.merges import Merges
from noterep.ingest.records import EVENTS, NOTES, REPLACEMENTS
from noterep.warehouse.journal import ENTRY_ID, Journal, are_erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients

NOTE_COLUMNS = ("patient_id", "note_id", "version", "note_time", "available_time", "note_type", "deleted")
OVERTAKEN = "Someone else has decided on this case meanwhile."
NO_SUCH_CASE = "There is no such case, or no longer."
# Gives each stored version of some patients' notes with these ids: `NOTE_COLUMNS`, `text` and `is_current`.
ReadNotes = Callable[[Collection[str], Collection[str]], list[Row]]

_WRITTEN = pa.schema([*STORED_DECISIONS, ("note_ids", pa.list_(pa.string()))])


class Recorded(NamedTuple):
    """What became of a decision. `refusal` says why it was not recorded, and quotes no data."""

    case_id: str | None
    refusal: str | None = None


def current_cases(warehouse: Warehouse) -> pa.Table:
    """Reads the cases with the decisions laid over them, best first. Its columns are those of `CURRENT_CASES`."""
    return CaseBook(warehouse).cases


def current_case_notes(warehouse: Warehouse) -> pa.Table:
    """Reads `CASE_NOTES`, and the notes of the cases that only a decision keeps."""
    return CaseBook(warehouse).notes


def read_decisions(warehouse: Warehouse) -> pa.Table:
    """Reads every decision, oldest first, under the ids that its case and patient have now."""
    return conform(CaseBook(warehouse).decisions, DECISIONS.schema)


def record_decisions(warehouse: Warehouse, decisions: Sequence[Decision]) -> list[Recorded]:
    """Records decisions, and tells what became of each. They are on the disk when it returns.

    Args:
        warehouse: where the cases are. It need not be locked.
        decisions: at most one for each case. One that is refused does not stop the others.
    """
    return CaseBook(warehouse).record(decisions)


class CaseBook:
    """The cases of one published run, and the decisions about them, which `catch_up` keeps current."""

    def __init__(self, warehouse: Warehouse, read_notes: ReadNotes | None = None) -> None:
        self.warehouse, self.merges = warehouse, Merges.stored(warehouse)
        self._read_notes = read_notes or partial(note_versions, warehouse)
        self._erased = warehouse.erased()
        built = warehouse.state.built_from.get(CASES)
        self.as_of = built.as_of if built else None
        self._found, self._found_notes = (
            self._of_survivors(warehouse.read(table, table.schema.names)) for table in (CASES, CASE_NOTES)
        )
        self._journal = Journal(warehouse.location, DECISIONS)
        self._stored = self._journal.read()
        self.decisions, cases, self.notes = self._laid_over(self._readable(), self._found, self._found_notes)
        self.cases = _best_first(cases)

    def catch_up(self) -> None:
        """Takes in the decisions that anyone has recorded meanwhile. Only their patients' cases are made again."""
        if (stored := self._journal.read()) is self._stored:
            return
        self._stored = stored
        now = self._readable()
        changed = [
            one.select(["patient_id", "decision_id"]).filter(~_is_among("decision_id", other))
            for one, other in ((now, self.decisions), (self.decisions, now))
        ]
        theirs = _is_among("patient_id", pa.concat_tables(changed))
        parts = self._laid_over(*(rows.filter(theirs) for rows in (now, self._found, self._found_notes)))
        self.decisions, cases, self.notes = (
            pa.concat_tables([old.filter(~theirs), new]).combine_chunks()
            for old, new in zip((self.decisions, self.cases, self.notes), parts, strict=True)
        )
        self.cases = _best_first(cases)

    def require_writable(self) -> None:
        """Fails now if this user could not record a decision."""
        with self._journal.changing():
            pass

    def standing(self) -> pa.Table:
        """Gives the cases to report and to learn from, where a confirmed one that has reopened is still confirmed."""
        has_reopened = pc.field("reopened_from").isin([CONFIRMED])
        reopened = self.cases.filter(has_reopened)
        theirs = _is_among("case_id", reopened)
        unopened = laid_over(
            self._found.filter(theirs),
            CASE_NOTES.schema.empty_table(),
            self.decisions.filter(theirs),
            self.as_of,
        )
        return pa.concat_tables([self.cases.filter(~has_reopened), unopened])

    def cases_with_notes(self, where: pc.Expression) -> list[Row]:
        cases = self.cases.filter(where)
        notes = notes_by_case(self.notes, cases["case_id"])
        return [case | {"notes": notes[case["case_id"]]} for case in cases.to_pylist()]

    def record(self, decisions: Sequence[Decision]) -> list[Recorded]:
        """Does what `record_decisions` does."""
        if not decisions:
            return []
        self.catch_up()
        versions = self._versions_cited(decisions)  # first, since other reviewers wait for what follows
        patients = {each.decision_id: self._patient_of(each.missed) for each in decisions if each.missed}
        with self._journal.changing():
            self.catch_up()
            rows, outcomes = self._drafted(decisions, patients, versions)
            if rows:
                written = pa.Table.from_pylist(rows, _WRITTEN)
                self._journal.add(with_columns(written, **{ENTRY_ID: written["decision_id"]}))
        self.catch_up()
        return outcomes

    def _drafted(
        self, decisions: Sequence[Decision], patients: dict[str, str | None], versions: dict[str, list[Row]]
    ) -> tuple[list[Row], list[Recorded]]:
        """Makes the rows to write, and each decision's outcome. An erasure may have begun since this was opened."""
        erased = self._erased if self.warehouse.is_current() else Warehouse(self.warehouse.location).erased()
        cases, histories = self._cases_of(decisions), self._histories_of(decisions)
        is_repeated = pc.field("decision_id").isin([each.decision_id for each in decisions])
        recorded = {
            row["decision_id"]: row["case_id"] for row in self.decisions.filter(is_repeated).to_pylist()
        }
        rows: dict[str, Row] = {}

        def draft(decision: Decision) -> Row:
            if decision.missed:
                return self._added(decision, patients[decision.decision_id], versions, rows.values())
            if decision.case_id not in cases:
                raise RefusedError(NO_SUCH_CASE)
            if decision.case_id in rows:
                raise RefusedError("The case is decided twice.")
            return self._changed(cases[decision.case_id], histories[decision.case_id], decision, versions)

        def outcome(decision: Decision) -> Recorded:
            if decision.decision_id not in recorded:
                try:
                    row = draft(decision)
                except RefusedError as refusal:
                    return Recorded(decision.case_id, str(refusal))
                if erased and are_erased(pa.Table.from_pylist([row], _WRITTEN), erased)[0]:
                    return Recorded(decision.case_id, NO_SUCH_CASE)
                rows[row["case_id"]], recorded[decision.decision_id] = row, row["case_id"]
            return Recorded(recorded[decision.decision_id])

        outcomes = list(map(outcome, decisions))
        return list(rows.values()), outcomes

    def _changed(
        self, case: Row, history: list[Row], decision: Decision, versions: dict[str, list[Row]]
    ) -> Row:
        last = history[-1] if history else None
        if "follows" in decision.model_fields_set and decision.follows != (last and last["decision_id"]):
            raise RefusedError(OVERTAKEN)
        if last:  # or else what it says of the later notes would be lost
            self._refuse_if_later(last)
        if not decision.undoes:
            return decided(case, last, decision, shown_versions(versions[case["patient_id"]], case["notes"]))
        ids = [each["decision_id"] for each in history]
        if decision.undoes not in ids:
            raise RefusedError("The case has no such decision to undo.")
        if place := ids.index(decision.undoes):
            return signed(history[place - 1], last, decision)
        found = self._found.filter(pc.field("case_id") == case["case_id"]).to_pylist()
        as_found = found[0] if found else {name: case[name] for name in CASES.schema.names}
        return signed(as_found | {"status": NEW, "added": False, "notes": case["notes"]}, last, decision)

    def _added(
        self, decision: Decision, patient: str | None, versions: dict[str, list[Row]], others: Collection[Row]
    ) -> Row:
        if patient is None or decision.missed is None:
            raise RefusedError("The warehouse has no such patient.")
        notes = shown_versions(versions[patient], [])
        case: Row = missed_case(decision.missed, notes, self.warehouse.state.timezone) | {
            "patient_id": patient
        }
        self._refuse_if_later(case)
        own = self.cases.filter(pc.field("patient_id") == patient).to_pylist()
        if any(is_same_case(case, other) for other in (*own, *others)):
            raise RefusedError("The patient already has this case.")
        return decided(case, None, decision, notes)

    def _refuse_if_later(self, case: Row) -> None:
        times = [case["first_time"], *(note["available_time"] for note in case["notes"])]
        if self.as_of and max(times) > self.as_of:
            raise RefusedError("The cases were made with --as-of, and this one has later records.")

    def _patient_of(self, missed: MissedCase) -> str | None:
        """Gives the id under which an added case's patient is stored, or None if there is no such patient."""
        patient = self.merges.survivor(missed.patient_id.strip())
        own = of_patients(pa.array([patient]))
        is_stored = any(
            self.warehouse.dataset(table, own).head(1, columns=["patient_id"]) for table in (NOTES, EVENTS)
        )
        return patient if is_stored else None

    def _cases_of(self, decisions: Sequence[Decision]) -> dict[str, Row]:
        return {case["case_id"]: case for case in self.cases_with_notes(_about(decisions))}

    def _histories_of(self, decisions: Sequence[Decision]) -> dict[str, list[Row]]:
        histories = defaultdict(list)
        for row in self.decisions.filter(_about(decisions)).to_pylist():
            histories[row["case_id"]].append(row)
        return histories

    def _versions_cited(self, decisions: Sequence[Decision]) -> dict[str, list[Row]]:
        """Reads, by patient, the notes that decisions quote. A confirmed case quotes the evidence of every answer."""
        cases, patients, note_ids = self._cases_of(decisions), set[str](), set[str]()
        for each in decisions:
            spans = [answer.evidence for answer in each.answers.values()]
            if each.missed:
                patients.add(self.merges.survivor(each.missed.patient_id.strip()))
                spans.append(each.missed.evidence)
            elif case := cases.get(each.case_id or ""):
                patients.add(case["patient_id"])
                note_ids.update(cited_note_ids(case) if each.status == CONFIRMED else ())
            note_ids.update(span.note_id for span in spans if span)
        versions = defaultdict(list)
        for note in self._read_notes(patients, note_ids) if patients and note_ids else ():
            versions[note["patient_id"]].append(note)
        return versions

    def _readable(self) -> pa.Table:
        if (rows := self._stored) is None:
            return STORED_DECISIONS.empty_table()
        if self.warehouse.state.erasure:
            rows = rows.filter(~are_erased(rows, self._erased))
        rows = self._of_survivors(conform(rows, STORED_DECISIONS))
        # Once a merge is withdrawn, a case may be another patient's than it was when it was decided.
        owners = self._found["patient_id"].take(
            pc.index_in(rows["filed_as"], as_array(self._found["case_id"]))
        )
        return with_columns(rows, patient_id=pc.coalesce(owners, rows["patient_id"]))

    def _of_survivors(self, rows: pa.Table) -> pa.Table:
        return with_columns(rows, patient_id=self.merges.follow(rows["patient_id"]))

    def _laid_over(self, decisions: pa.Table, found: pa.Table, notes: pa.Table) -> tuple[pa.Table, ...]:
        """Gives the decisions under their current ids, the cases, and the cases' notes."""
        decisions = with_current_ids(decisions, found)
        cases = laid_over(found, notes, decisions, self.as_of)
        kept = cases.select(["case_id", "found"]).filter(~pc.field("found"))
        of_kept = last_by(decisions.filter(_is_among("case_id", kept)), "case_id")
        return decisions, cases, pa.concat_tables([notes, notes_of_decisions(of_kept)])


def with_is_current(notes: pa.Table, ended: pa.Table) -> pa.Table:
    """Tells of versions of notes whether they are neither retracted nor among those that have ended."""
    is_outdated = pc.or_(notes["deleted"], pc.is_in(notes["version"], as_array(ended["version"])))
    return with_columns(notes, is_current=pc.invert(is_outdated))


def note_versions(
    warehouse: Warehouse, patients: Collection[str], note_ids: Collection[str] = ()
) -> list[Row]:
    """Reads every version of some patients' notes, or of those with these ids, as `ReadNotes` gives them."""
    where = of_patients(pa.array(list(patients), pa.string()))
    if note_ids:
        where &= pc.field("note_id").isin(list(note_ids))
    notes = warehouse.read(NOTES, [*NOTE_COLUMNS, "text"], where)
    return with_is_current(notes, warehouse.read(REPLACEMENTS, ["version"], where)).to_pylist()


def _best_first(cases: pa.Table) -> pa.Table:
    return cases.sort_by(
        [("confidence", "descending"), ("last_time", "descending"), ("case_id", "ascending")]
    )


def _about(decisions: Sequence[Decision]) -> pc.Expression:
    return pc.field("case_id").isin(pa.array([each.case_id for each in decisions], pa.string()))


def _is_among(column: str, rows: pa.Table) -> pc.Expression:
    return pc.field(column).isin(as_array(rows[column]))
