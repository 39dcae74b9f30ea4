"""Discharge summaries of patients who bled on one anticoagulant or two, with the Naranjo answers that they hold."""

import random
import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import pyarrow as pa
import yaml

from noterep.adr.scale import NO, UNKNOWN, YES
from noterep.adr.settings import Adr
from noterep.core.arrays import with_columns
from noterep.timeline.rows import hashed_split

TWO_DRUGS_SHARE = 0.5
# The chances of yes and of no, for the drug that caused the event and for one that was only there.
_CULPRIT = {2: (0.9, 0), 3: (0.7, 0.1), 4: (0.3, 0.1), 7: (0.45, 0.2), 8: (0.25, 0), 9: (0.25, 0)}
_BYSTANDER = {2: (0.25, 0.45), 3: (0.05, 0.45), 4: (0, 0.35), 7: (0.05, 0.35), 8: (0, 0), 9: (0.05, 0)}
_OF_EVENT = {5: (0.35, 0.35), 10: (0.6, 0)}  # one sentence answers these for both drugs
_CHOICE = re.compile(r"\[([^][]*)\]")
_SLOT = re.compile(r"\{(\w+)\}")
_ANSWER_COLUMNS = ("note_id", "drug", "event", "question", "answer", "start", "end")


class _Sentence(NamedTuple):
    text: str
    answers: tuple[tuple[str, int], ...] = ()  # the drugs and questions that it is evidence for


@cache
def wording() -> dict[str, Any]:
    return yaml.safe_load(files(__package__).joinpath("summaries.yaml").read_text("utf-8"))


def write_summaries(headers: pa.Table, seed: int) -> tuple[pa.Table, pa.Table]:
    """Composes a discharge summary for each row of `headers`, and gives the notes and their answers."""
    texts, answers = [], []
    splits = hashed_split(headers["patient_id"].combine_chunks()).to_pylist()
    for note_id, split in zip(headers["note_id"].to_pylist(), splits, strict=True):
        text, own = _Summary(random.Random(f"{seed} {note_id}"), held_out=split == "test").write()
        texts.append(text)
        answers += [(note_id, *answer) for answer in own]
    notes = with_columns(headers, note_type="discharge summary", text=texts)
    return notes, pa.table(list(zip(*answers, strict=True)), names=_ANSWER_COLUMNS)


class _Summary:
    def __init__(self, rng: random.Random, *, held_out: bool) -> None:
        self._rng, self._wording, self._form = rng, wording(), "held_out" if held_out else "seen"
        listed = Adr().drug_terms
        drugs = rng.sample(sorted(listed), 1 + (rng.random() < TWO_DRUGS_SHARE))
        self._names = {drug: [drug, drug, listed[drug][1].capitalize()] for drug in drugs}
        self._event = rng.choice(self._wording["events"])
        self._he, self._his = rng.choice([("he", "his"), ("she", "her")])

    def write(self) -> tuple[str, list[tuple[Any, ...]]]:
        rng, drugs = self._rng, list(self._names)
        answers, course = self._course(drugs)
        other_drug = rng.choice(self._wording["other_drugs"])
        course += [self._distractor(other_drug) for _ in range(rng.randint(1, 3))]
        course += [
            _Sentence(self._say([each], rng.choice(drugs)))
            for each in rng.sample(self._wording["fillers"], rng.randint(3, 6))
        ]
        rng.shuffle(course)
        taken = [other_drug, *(rng.choice(self._names[drug]) for drug in drugs)]
        rng.shuffle(taken)
        medications = self._say(self._wording["medications"], list=", ".join(taken))
        text = f"{self._say(self._wording['openings'])}\n{medications}\n\nHOSPITAL COURSE:\n"
        spans: dict[tuple[str, int], tuple[int, int]] = {}
        for sentence in course:
            spans |= dict.fromkeys(sentence.answers, (len(text), len(text) + len(sentence.text)))
            text += sentence.text + ("\n\n" if rng.random() < 0.15 else " ")
        event = Adr().names()[self._event.lower()]
        return f"{text.rstrip()}\n", [
            (drug, event, question, answer, *spans.get((drug, question), (None, None)))
            for (drug, question), answer in sorted(answers.items())
        ]

    def _course(self, drugs: list[str]) -> tuple[dict[tuple[str, int], str], list[_Sentence]]:
        """Draws each drug's Naranjo answers, and the sentences of the hospital course that are their evidence."""
        culprit = drugs[0] if self._rng.random() < 0.8 else None
        subjects = [([drug], _CULPRIT if drug == culprit else _BYSTANDER) for drug in drugs]
        answers: dict[tuple[str, int], str] = {}
        sentences = []
        for about, chances in (*subjects, (drugs, _OF_EVENT)):
            for question, (yes, no) in chances.items():
                (answer,) = self._rng.choices((YES, NO, UNKNOWN), (yes, no, 1 - yes - no))
                keys = tuple((drug, question) for drug in about)
                answers |= dict.fromkeys(keys, answer)
                if answer != UNKNOWN:
                    forms = self._wording["evidence"][question][answer][self._form]
                    sentences.append(_Sentence(self._say(forms, about[0]), keys))
        return answers, sentences

    def _distractor(self, other_drug: str) -> _Sentence:
        """Composes a sentence that would be evidence, were it not about another drug and symptom."""
        answers = self._wording["evidence"][self._rng.choice(list(_CULPRIT))]
        forms = self._rng.choice(list(answers.values()))[self._form]
        return _Sentence(self._say(forms, other_drug, event=self._rng.choice(self._wording["other_events"])))

    def _say(self, forms: list[str], drug: str = "", **given: str) -> str:
        """Picks one of the sentence templates, and fills in its choices and slots."""
        rng = self._rng
        words = self._wording["words"] | {
            "drug": self._names.get(drug, [drug]),
            "n": "23456789",
            "age": range(55, 90),
            "year": range(2008, 2021),
        }
        words |= {
            name: [word]
            for name, word in ({"he": self._he, "his": self._his, "event": self._event} | given).items()
        }

        def fill(slot: re.Match[str]) -> str:
            word = str(rng.choice(words[slot[1].lower()]))
            return word[0].upper() + word[1:] if slot[1][0].isupper() else word

        return _SLOT.sub(
            fill, _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), rng.choice(forms))
        )
