"""Short notes of adverse drug reactions: a background that is alike for every drug, and one planted signal."""

import random
from collections import defaultdict
from itertools import cycle, islice

import pyarrow as pa

from noterep.core.arrays import with_columns

# The pair is made up, so that no table of known reactions can help to find it.
SIGNAL_DRUG, SIGNAL_EVENT = "ezetimibe", "tinnitus"
SIGNAL_SHARE, BACKGROUND_SHARE = 0.1, 0.08  # of the patients who take a drug
# Each drug's background reactions are dealt from this deck in turn, so that chance makes no second signal.
_DECK = (
    *("nausea", "rash", "dizziness", "nausea", "diarrhea", "headache"),
    *("nausea", "rash", "insomnia", "dizziness", SIGNAL_EVENT, "constipation"),
)
_STATEMENTS = (
    "{Event}, likely secondary to {drug}.",
    "Developed {event} after starting {drug}.",
    "The {event} is thought to be a side effect of {drug}.",
    "{Drug} was stopped because of {event}.",
    "Reports {event}, probably due to {drug}.",
    "Suspect that {drug} is causing the {event}.",
)
_COURSES = (
    "",
    "The {event} began two weeks after {drug} was started.",
    "The {event} resolved after {drug} was discontinued.",
    "No other cause of the {event} was found.",
    "The {event} improved when the dose of {drug} was reduced.",
    "The {event} resolved off {drug}, and recurred when {drug} was restarted.",
)
_PLANS = ("Will call in one week.", "Follow up in clinic next month.", "Pharmacy was informed.")


def write_reactions(treatments: pa.Table, seed: int) -> pa.Table:
    """Draws the reactions, and composes a note for each.

    `treatments` has a row for each patient and drug, with the `drug` and the ids and times of a visit on it.
    """
    rng, takers = random.Random(f"{seed} {treatments['note_id'][:1].to_pylist()}"), defaultdict(list)
    for row, drug in enumerate(treatments["drug"].to_pylist()):
        takers[drug].append(row)
    reactions = []
    for drug, rows in takers.items():
        rng.shuffle(rows)
        first = rng.randrange(len(_DECK))
        events = list(islice(cycle(_DECK), first, first + round(BACKGROUND_SHARE * len(rows))))
        events += [SIGNAL_EVENT] * round(SIGNAL_SHARE * len(rows) * (drug == SIGNAL_DRUG))
        reactions += [(row, _note(rng, drug, event)) for row, event in zip(rows, events, strict=False)]
    reactions.sort()
    notes = treatments.take(pa.array([row for row, _ in reactions], pa.int64())).drop_columns("drug")
    return with_columns(
        notes,
        note_id=pa.array(
            [f"{visit}-R{number}" for number, visit in enumerate(notes["note_id"].to_pylist())], pa.string()
        ),
        note_type="pharmacy note",
        text=pa.array([text for _, text in reactions], pa.string()),
    )


def _note(rng: random.Random, drug: str, event: str) -> str:
    sentences = ("Takes {drug} daily.", *(rng.choice(each) for each in (_STATEMENTS, _COURSES, _PLANS)))
    words = {"drug": drug, "event": event, "Drug": drug.capitalize(), "Event": event.capitalize()}
    return " ".join(filter(None, sentences)).format(**words) + "\n"
