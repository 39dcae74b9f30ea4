"""A hospital with stays, in which the patients who have sepsis tend to come back."""

import random

import yaml

from tests.hospital import Site
from tests.naive import WORDS, Row, day

PATIENTS = [f"patient{number}" for number in range(160)]
SPLIT_DAY, LAST_DAY = 200, 330
CONFIG = {
    "sources": {"notes": {"path": "notes"}, "events": {"path": "events"}},
    "lexicon": {"path": "lexicon.csv"},
    "cohorts": {
        "stays": {
            "at": "discharge",
            "lookback": "60d",
            "test_after": day(SPLIT_DAY).isoformat(),
            "tasks": {"back": {"events": ["admission", "er_visit"], "horizon": "20d"}},
        }
    },
    "vocabulary": {"min_notes": 2},
    "feature_sets": {"lsa": {"kind": "lsa", "dim": 6}},
    "models": {"back": {}},
    "tracking": {"enabled": False},
}


def event(patient, number, kind, **more):
    return {"patient_id": patient, "event_time": day(number), "kind": kind} | more


def records():
    rng, notes, events = random.Random(0), [], []
    for patient in PATIENTS:
        for start in (rng.randint(0, 70), rng.randint(100, 190), rng.randint(230, 300)):
            words = rng.sample(WORDS, 3)
            notes.append(Row(f"{patient}-{start}", patient, day(start), f"Has {', '.join(words)}. No cough."))
            events += [event(patient, start, "admission"), event(patient, start + 2, "discharge")]
            if rng.random() < (0.8 if "sepsis" in words else 0.1):
                events.append(event(patient, start + rng.randint(3, 21), "er_visit"))
    for number in range(300, LAST_DAY + 1):  # so that the data goes on to its last day
        events += [event("visitor", number, "admission"), event("visitor", number, "er_visit")]
    return notes, events


def create(folder, notes, events, **config):
    site = Site(folder)
    for name in ("notes", "events"):
        (folder / name).mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG | config))
    site.write("lexicon.csv", [{"concept_id": f"C{n}", "term": word} for n, word in enumerate(WORDS)])
    site.write("notes/first.csv", notes)
    site.write("events/first.csv", events)
    site.cohort = None
    return site


def night(site, number, **settings):
    site.do("refresh", "--as-of", day(number).isoformat(), **settings)
