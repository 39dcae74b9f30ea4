"""A block of simulated patients, as noterep's canonical inputs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import with_columns
from noterep.synthetic.concepts import Concepts
from noterep.synthetic.diseases import DISEASES
from noterep.synthetic.mentions import Context, Mentions, draw_mentions
from noterep.synthetic.patients import Setting, simulate
from noterep.synthetic.prose import write_notes

FIRST_DAY = np.datetime64("2022-01-01")
NOTES_PER_ROW_GROUP = 5_000
NOTE_TYPES = {
    Setting.OFFICE: "progress note",
    Setting.EMERGENCY: "emergency note",
    Setting.INPATIENT: "admission note",
}
ICD9_SHARE = 0.3
CODED_SHARE = 0.6  # of the diseases that a visit addresses
CODED_SUSPICION_SHARE = 0.15


class Block:
    """Consecutive patients. Each table has its own random stream, so asking for one never changes another."""

    def __init__(self, patients: range, concepts: Concepts, seed: int) -> None:
        self._concepts = concepts
        streams = np.random.SeedSequence(seed, spawn_key=(patients.start,)).spawn(5)
        history_seed, self._mention_seed, self._prose_seed, self._coding_seed, self._treatment_seed = streams
        self._histories = simulate(len(patients), np.random.default_rng(history_seed))
        self._patient_ids = pa.array([f"P{number + 1:07d}" for number in patients])
        self.note_count = len(self._histories.visits.day)

    def notes(self) -> Iterator[pa.Table]:
        """Yields the notes as prose, one row group at a time."""
        rng = np.random.default_rng(self._prose_seed)
        types = pa.array([NOTE_TYPES[setting] for setting in Setting]).take(self._histories.visits.setting)
        headers = self._note_headers().append_column("note_type", types)
        for mentions in self._mentions_by_row_group():
            text = write_notes(mentions, self._concepts, rng)
            yield headers.slice(mentions.note[0], len(text)).append_column("text", text)

    def mentions(self) -> Iterator[pa.Table]:
        """Yields the mentions of the same notes, as if already annotated, one row group at a time."""
        headers = self._note_headers()
        for mentions in self._mentions_by_row_group():
            table = headers.take(mentions.note)
            table = table.append_column("concept_id", self._concepts.ids.take(mentions.concept))
            for flag in (Context.NEGATED, Context.FAMILY, Context.UNCERTAIN):
                table = table.append_column(flag.name.lower(), pa.array(mentions.context == flag))
            yield table

    def events(self) -> pa.Table:
        visits, death_day = self._histories.visits, self._histories.death_day
        emergency, inpatient = visits.setting == Setting.EMERGENCY, visits.setting == Setting.INPATIENT
        dead = np.flatnonzero(np.isfinite(death_day))
        tables = [
            self._diagnoses(),
            self._events("er_visit", visits.patient[emergency], visits.day[emergency]),
            self._events("admission", visits.patient[inpatient], visits.day[inpatient]),
            self._events("death", dead, death_day[dead]),
        ]
        events = pa.concat_tables(tables, promote_options="default")
        return events.sort_by([("patient_id", "ascending"), ("event_time", "ascending")])

    def cohort(self) -> pa.Table:
        index_day = self._histories.index_day
        table = pa.table({"patient_id": self._patient_ids, "index_time": FIRST_DAY + index_day})
        return table.filter(self._histories.death_day > index_day)

    def discharges(self, count: int) -> pa.Table:
        """Gives the ids and times of one more note for each of the first `count` patients, at their last visit."""
        last_visits = np.flatnonzero(np.diff(self._histories.visits.patient, append=-1))[:count]
        headers = self._note_headers().take(last_visits)
        return with_columns(headers, note_id=pc.binary_join_element_wise(headers["note_id"], "DS", "-"))

    def treatments(self) -> pa.Table:
        """Gives a row for each patient and each drug for a disease of theirs, at one of the visits that address it."""
        visits = self._histories.visits
        visit, disease = np.nonzero(visits.addressed & (visits.severity > 0))
        order = np.random.default_rng(self._treatment_seed).permutation(len(visit))
        _, firsts = np.unique((visits.patient[visit] * len(DISEASES) + disease)[order], return_index=True)
        drugs = pa.array([each.drugs for each in DISEASES]).take(disease[order[firsts]])
        headers = self._note_headers().take(visit[order[firsts]])
        return headers.take(pc.list_parent_indices(drugs)).append_column("drug", drugs.flatten())

    def _diagnoses(self) -> pa.Table:
        visits, rng = self._histories.visits, np.random.default_rng(self._coding_seed)
        visit, disease = np.nonzero(visits.addressed)
        share = np.where(visits.severity[visit, disease] > 0, CODED_SHARE, CODED_SUSPICION_SHARE)
        coded = rng.random(len(visit)) < share
        visit, disease = visit[coded], disease[coded]
        in_icd9 = (rng.random(self.note_count) < ICD9_SHARE)[visit]
        icd9 = pa.array([each.icd9cm for each in DISEASES]).take(disease)
        icd10 = pa.array([each.icd10cm for each in DISEASES]).take(disease)
        return (
            self._events("diagnosis", visits.patient[visit], visits.day[visit])
            .append_column("code_system", pc.if_else(in_icd9, "icd9cm", "icd10cm"))
            .append_column("code", pc.if_else(in_icd9, icd9, icd10))
        )

    def _events(self, kind: str, patient: np.ndarray, day: np.ndarray) -> pa.Table:
        return pa.table(
            {
                "patient_id": self._patient_ids.take(patient),
                "event_time": _timestamps(day),
                "kind": pa.repeat(kind, len(day)),
            }
        )

    def _note_headers(self) -> pa.Table:
        visits = self._histories.visits
        patient_ids = self._patient_ids.take(visits.patient)
        ordinals = np.arange(self.note_count) - np.searchsorted(visits.patient, visits.patient) + 1
        # A note's id has its patient's number, to be unique across blocks, but not the patient's id.
        prefixes = pc.replace_substring(patient_ids, "P", "N")
        return pa.table(
            {
                "note_id": pc.binary_join_element_wise(prefixes, pc.cast(ordinals, pa.string()), "-"),
                "patient_id": patient_ids,
                "note_time": _timestamps(visits.day),
                "available_time": _timestamps(visits.available_day),
            }
        )

    def _mentions_by_row_group(self) -> Iterator[Mentions]:
        rng = np.random.default_rng(self._mention_seed)
        mentions = draw_mentions(self._histories, self._concepts.layout, rng)
        cuts = np.searchsorted(
            mentions.note, range(NOTES_PER_ROW_GROUP, self.note_count, NOTES_PER_ROW_GROUP)
        )
        return map(Mentions, *(np.split(column, cuts) for column in mentions))


def _timestamps(day: np.ndarray) -> pa.Array:
    """Turns fractional days into times between 07:00 and 19:00, keeping their order.

    Midnight would mean the day's end.
    """
    whole, fraction = np.divmod(day, 1)
    seconds = (whole * 24 + 7 + fraction * 12) * 3600
    return pa.array(FIRST_DAY + seconds.astype("timedelta64[s]")).cast(pa.timestamp("us", "UTC"))
