"""The hidden state of patients, and the visits and deaths that follow from it. Time is in days."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import expit, logit

from noterep.synthetic.diseases import DISEASES

DAYS = 730
LOOKBACK_DAYS = 365
HORIZON_DAYS = 182
# Labels are null past the latest event, which in a small hospital comes some days before the end.
LAST_INDEX_DAY = DAYS - HORIZON_DAYS - 30
PERIODS = 24  # rates are constant within a period
PERIOD_DAYS = DAYS / PERIODS
PRODROME_DAYS = 180
LATE_SHARE = 0.03

PREVALENCE = np.array([disease.prevalence for disease in DISEASES])
DANGER = np.array([disease.danger for disease in DISEASES])
SYSTEM = np.unique([disease.system for disease in DISEASES], return_inverse=True)[1]


class Setting(IntEnum):
    OFFICE = 0
    EMERGENCY = 1
    INPATIENT = 2


@dataclass(frozen=True)
class Patients:
    frailty: np.ndarray  # which no note states
    in_family: np.ndarray  # patient x disease
    onset: np.ndarray  # patient x disease; infinite for never
    days_to_worsen: np.ndarray  # patient x disease

    def severity(self, patient: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Gives each disease's severity for each patient on the given day, as row x disease.

        It is 0 before the onset, then rises from 0.2 towards 1.
        """
        elapsed = day[:, None] - self.onset[patient]
        progress = 1 - 0.8 * np.exp(-np.maximum(elapsed, 0) / self.days_to_worsen[patient])
        return np.where(elapsed >= 0, progress, 0)

    def burden(self, patient: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Gives how ill each patient is on the given day: about 0 when well, 3 when gravely ill."""
        return (self.severity(patient, day) * DANGER).sum(axis=1) + 0.3 * self.frailty[patient]


@dataclass(frozen=True)
class Visits:
    """One row for each note, in order of patient and day."""

    patient: np.ndarray
    day: np.ndarray
    available_day: np.ndarray
    setting: np.ndarray
    burden: np.ndarray
    severity: np.ndarray  # visit x disease
    addressed: np.ndarray  # visit x disease; with a severity of 0 it is a suspicion


@dataclass(frozen=True)
class Histories:
    patients: Patients
    visits: Visits
    death_day: np.ndarray  # infinite for survivors
    index_day: np.ndarray


def simulate(count: int, rng: np.random.Generator) -> Histories:
    patients = _draw_patients(count, rng)
    everyone = np.arange(count)
    middles = (np.arange(PERIODS) + 0.5) * PERIOD_DAYS
    burden = np.column_stack([patients.burden(everyone, np.full(count, day)) for day in middles])

    # The hazard climbs with time, so that most patients live to be indexed and enough die soon after.
    hazard = 0.021 * expit(2.2 * (burden - 2.0)) * np.exp(2.8 * middles / DAYS)
    death_day = np.full(count, np.inf)
    np.minimum.at(death_day, *_occurrences(hazard, rng))

    visits = _draw_visits(patients, burden, death_day, rng)
    return Histories(patients, visits, death_day, rng.integers(LOOKBACK_DAYS, LAST_INDEX_DAY, count))


def _draw_patients(count: int, rng: np.random.Generator) -> Patients:
    shape = (count, len(DISEASES))
    frailty = rng.normal(size=count)
    in_family = rng.random(shape) < 0.6 * PREVALENCE
    weak_system = rng.normal(size=(count, SYSTEM.max() + 1))[:, SYSTEM]
    risk = logit(PREVALENCE) - 0.3 + 0.5 * frailty[:, None] + 0.7 * weak_system + 0.8 * in_family
    onset = np.where(rng.random(shape) < expit(risk), rng.uniform(-DAYS, DAYS, shape), np.inf)
    return Patients(frailty, in_family, onset, rng.lognormal(np.log(300), 0.7, shape))


def _draw_visits(
    patients: Patients, burden: np.ndarray, death_day: np.ndarray, rng: np.random.Generator
) -> Visits:
    count = len(death_day)
    # Habit, not illness, decides most of how often someone comes: the note count must stay a weak predictor.
    habit = rng.lognormal(0, 0.9, (count, 1))
    rates = {
        Setting.OFFICE: 0.61 * habit * np.exp(0.1 * burden),
        Setting.EMERGENCY: 0.34 * expit(2.2 * (burden - 2.0)),
        Setting.INPATIENT: 0.30 * expit(2.4 * (burden - 2.1)),
    }
    first_visits = np.arange(count), rng.random(count) * np.minimum(death_day, LOOKBACK_DAYS)
    drawn = [first_visits, *(_occurrences(rate, rng) for rate in rates.values())]
    patient, day = map(np.concatenate, zip(*drawn, strict=True))
    setting = np.repeat([Setting.OFFICE, *rates], [len(days) for _, days in drawn])

    order = np.lexsort((day, patient))
    order = order[day[order] < death_day[patient[order]]]
    patient, day, setting = patient[order], day[order], setting[order]

    severity = patients.severity(patient, day)
    prodromal = patients.onset[patient] - day[:, None] < PRODROME_DAYS
    attention = np.where(severity > 0, 0.25 + 0.4 * severity, np.where(prodromal, 0.15, 0.004))
    delay = np.where(rng.random(len(day)) < LATE_SHARE, rng.exponential(7, len(day)), 0)
    addressed = rng.random(attention.shape) < attention
    return Visits(patient, day, day + delay, setting, patients.burden(patient, day), severity, addressed)


def _occurrences(rate: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws the events of a Poisson process from its patient x period rates, and gives their patients and days."""
    cells = np.repeat(np.arange(rate.size), rng.poisson(rate).ravel())
    patient, period = np.divmod(cells, PERIODS)
    return patient, (period + rng.random(len(cells))) * PERIOD_DAYS
