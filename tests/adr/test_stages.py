"""How the second stage is blended with the first, where it takes over, and what it learns from decisions."""

from dataclasses import replace

import numpy as np
import pytest

from noterep.adr.answers.given import Answer
from noterep.adr.decisions.book import record_decisions
from noterep.adr.decisions.decision import Answer as Correction
from noterep.adr.decisions.decision import Decision, Span
from noterep.adr.learning.blend import Blend
from noterep.adr.learning.contest import first_stage, fit_blends, merit, questions_won
from noterep.adr.learning.decided import read_decided
from noterep.adr.learning.relevance import Reader
from noterep.adr.learning.reviews import Review
from noterep.adr.scale import IS_REACTION
from noterep.core.arrays import with_columns
from noterep.nn.bert.classifier import PairClassifier
from noterep.warehouse.reader import Warehouse
from tests.adr.test_cases import BLED, STARTED, STATED, note
from tests.adr.ward import Ward, marked
from tests.nn.bert.tiny import write_tiny_checkpoint

BY_RULES, BY_ENCODER, BY_NEITHER = (
    "Melena after warfarin was started.",
    "It heralded trouble.",
    "He walks.",
)


class KnowsOneWord(PairClassifier):
    def encode(self, firsts, seconds):
        return with_columns(super().encode(firsts, seconds), second=seconds)

    def probabilities(self, encoded, precision):
        return np.eye(4)[[int("heralded" in text) for text in encoded["second"].to_pylist()]] * 0.8 + 0.05


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    write_tiny_checkpoint(folder := tmp_path_factory.mktemp("bert"), [BY_RULES], max_position_embeddings=128)
    return Reader(KnowsOneWord.from_checkpoint(folder, 4, 0), (IS_REACTION, 2), 20)


def reviews(texts, question=2):
    notes = marked([(text, "warfarin", "gastrointestinal bleeding") for text in texts])
    answers = [
        Answer("unknown") if text == BY_NEITHER else Answer("yes", ((0, len(text)),)) for text in texts
    ]
    return [
        Review(f"n{place}", f"p{place}", "train", own, {question: answer}, {}, False)
        for place, (own, answer) in enumerate(zip(notes, answers, strict=True))
    ]


@pytest.mark.parametrize("question", [IS_REACTION, 2])
@pytest.mark.parametrize(("by_encoder", "by_rules", "wins"), [(3, 1, True), (1, 3, False), (2, 2, False)])
def test_the_second_stage_takes_over_only_where_it_does_better(reader, question, by_encoder, by_rules, wins):
    validation = reviews([BY_ENCODER] * by_encoder + [BY_RULES] * by_rules + [BY_NEITHER] * 4, question)
    readings = reader.read([review.case for review in validation])
    assert questions_won(reader, validation, readings) == [question] * wins


def test_a_blend_finds_what_either_stage_does_and_keeps_no_rare_word(reader):
    # The training cases have neither wording, so that only the two stages can tell.
    training = reviews(["Other words."] * 12 + [BY_NEITHER] * 12 + ["Zebulon"])
    validation = reviews([BY_RULES, BY_ENCODER, BY_NEITHER, BY_NEITHER] * 12)
    notes = [review.case for review in validation]
    alone = reader.read(notes)
    (blend,) = fit_blends(reader, training, validation, alone).values()
    stored = Blend.of({name: np.asarray(value).tolist() for name, value in vars(blend).items()})
    blended = replace(reader, blends={2: stored}).read(notes)
    merits = [merit(2, validation, each) for each in (first_stage(validation, alone), alone, blended)]
    assert max(merits[:2]) < merits[2] == 1
    assert len(blend.buckets) == 6  # the words and word pairs of the two sentences that many patients have
    assert fit_blends(reader, training, validation[:8], alone[:8]) == {}


def test_decisions_become_answers_about_notes(tmp_path):
    ward, text = Ward(tmp_path).create(), f"{STATED} No other cause was found."
    notes = [note(name, 0, text) for name in ("confirmed", "dismissed", "duplicate", "new")]
    ward.write("notes/all.csv", [*notes, note("linked", 0, STARTED), note("linked", 8, BLED)])
    ward.adr("score")
    ids = ward.store.table("adr_cases").set_index("patient_id").case_id
    correction = Correction(
        answer="no", evidence=Span(note_id="confirmed 0", start=len(STATED) + 1, end=len(text))
    )
    decisions = [
        Decision(reviewer="Ada", case_id=ids["confirmed"], status="confirmed", answers={5: correction}),
        Decision(reviewer="Ada", case_id=ids["linked"], status="confirmed"),
        *(Decision(reviewer="Ada", case_id=ids[name], status=name) for name in ("dismissed", "duplicate")),
    ]
    record_decisions(warehouse := Warehouse(str(ward.warehouse)), decisions)
    given = {each.note["note_id"]: each for each in read_decided(warehouse)}
    assert {name: each.is_complete for name, each in given.items()} == {
        "confirmed 0": True,
        "dismissed 0": False,
        "linked 0": False,
        "linked 8": False,
    }
    assert given["confirmed 0"].answers[IS_REACTION] == Answer("yes", ((0, len(STATED)),))
    assert given["confirmed 0"].answers[5] == Answer("no", ((len(STATED) + 1, len(text)),))
    assert given["dismissed 0"].answers == {IS_REACTION: Answer("no")}
    assert given["linked 0"].answers == {2: Answer("yes", ((0, len(STARTED)),))}
