"""The rules of time and delivery, and pooling, written as plainly as possible to check the product against."""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

START = datetime(2024, 1, 1, 9, tzinfo=UTC)
WORDS = ["fever", "cough", "rash", "nausea", "anemia", "asthma", "gout", "sepsis", "edema", "angina"]


def day(number):
    return START + timedelta(days=number)


@dataclass(frozen=True)
class Row:
    note_id: str
    patient_id: str
    note_time: datetime
    text: str
    available_time: datetime | None = None
    deleted: bool = False


@dataclass(frozen=True)
class Version:
    available: datetime
    row: Row


class Hospital:
    """Holds each record's versions, in the order in which they take effect. A `Row` may stand for an event too."""

    def __init__(self, lag=timedelta()):
        self.versions = defaultdict(list)
        self.clock, self.lag, self.merges = None, lag, {}

    def survivor(self, patient_id):
        while patient_id in self.merges:
            patient_id = self.merges[patient_id]
        return patient_id

    def deliver(self, rows, as_of=None):
        """Without `as_of` it is a first load. A record's rows in one delivery are all dated, or all not."""
        if as_of:
            self.clock = max(as_of, self.clock or as_of)
        for row in set(rows):
            rivals = {r for r in rows if (r.note_id, r.available_time) == (row.note_id, row.available_time)}
            if len(rivals) == 1:
                self._store(row, self.clock if as_of else START - timedelta(days=9999))

    def _content(self, row):
        return replace(row, available_time=None, patient_id=self.survivor(row.patient_id))

    def _store(self, row, arrival):
        versions, stated = self.versions[row.note_id], row.available_time
        repeated = [each for each in versions if each.row.available_time == stated]
        available = max(row.note_time + self.lag, stated or arrival)
        if repeated:
            if self._content(row) in (self._content(repeated[-1].row), self._content(versions[-1].row)):
                return
            available = max(available, arrival)
            versions[:] = [each for each in versions if each not in repeated or each.available < available]
        elif stated:  # a later version outranks an edit of an earlier one
            versions[:] = [
                each
                for each in versions
                if each.row.deleted or each.row.available_time > stated or each.available <= available
            ]
        versions.append(Version(available, row))
        versions.sort(
            key=lambda each: (
                each.available,
                bool(repeated) and each.row is row,
                each.row.available_time or START,
            )
        )
        versions[:] = {each.available: each for each in versions}.values()

    def known(self, patient_id, now):
        """The patient's records as they stood at a time."""
        newest = ([each.row for each in own if each.available <= now][-1:] for own in self.versions.values())
        rows = (row for rows in newest for row in rows if not row.deleted)
        return [row for row in rows if self.survivor(row.patient_id) == patient_id]

    def seen(self, patient_id, now, lookback):
        return [row for row in self.known(patient_id, now) if now - lookback < row.note_time <= now]


def random_delivery(rng: random.Random, hospital, today, patients):
    """New, late, amended, moved, retracted, repeated and contradictory rows. Even notes are dated, odd ones not."""
    rows = []
    for number in rng.sample(range(40), rng.randint(0, 12)):
        note_id, text = f"n{number}", " ".join(rng.sample(WORDS, rng.randint(1, 3)))
        row = Row(note_id, rng.choice(patients), day(today - rng.randint(0, 25)), text)
        if (versions := hospital.versions[note_id]) and rng.random() < 0.8:
            old = rng.choice(versions).row
            changes = [{}, {"text": text}, {"patient_id": row.patient_id}, {"deleted": not old.deleted}]
            row = replace(old, **rng.choice([*changes, {"note_time": row.note_time}]))
        if number % 2 == 0 and (row.available_time is None or rng.random() < 0.8):
            row = replace(row, available_time=max(row.note_time, day(today + rng.randint(-8, 4))))
        rows += rng.choices([[row], [row, row], [row, replace(row, text="gout gout")]], [8, 1, 1])[0]
    rng.shuffle(rows)
    return rows


def pooled(notes, vectors):
    """`n_notes` and the vector of some notes, each a set of tokens."""
    known = [np.array([vectors[token] for token in note if token in vectors], np.float64) for note in notes]
    known = [note for note in known if len(note)]
    if not known:
        return 0, None
    return len(known), np.concatenate(
        [pool([pool(note, axis=0) for note in known], axis=0) for pool in (np.min, np.mean, np.max)]
    )


def assert_same_vector(row, expected):
    n_notes, vector = expected
    assert row.n_notes == n_notes
    if vector is None:
        assert row.vector is None
    else:
        np.testing.assert_allclose(row.vector, vector, atol=1e-6, rtol=0)
