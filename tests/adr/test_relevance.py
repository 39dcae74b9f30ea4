from dataclasses import replace

import numpy as np
import pytest

from noterep.adr.answers.given import Answer
from noterep.adr.learning.examples import make_examples, questions_with_evidence
from noterep.adr.learning.relevance import CLASSES, Reader
from noterep.adr.learning.reviews import Review
from noterep.adr.learning.splits import divide, has_categories, in_two_folds
from noterep.adr.scale import QUESTIONS
from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.nn.bert.classifier import PairClassifier
from tests.adr.ward import marked
from tests.nn.bert.tiny import write_tiny_checkpoint

LAST = "Bleeding stopped once warfarin was held."
TWO_DRUGS = "He bled. Coumadin was held. He slept. Plavix was not held. " + "He walked. " * 30


class Scripted(PairClassifier):
    """A real tokenizer and limit, with a rule in place of the network."""

    def encode(self, firsts, seconds):
        return with_columns(super().encode(firsts, seconds), first=firsts, second=seconds)

    def probabilities(self, encoded, precision):
        def label(question, text):
            if "improve" not in question:
                return 0
            return (
                1
                if "» was held" in (text := " ".join(text.split()))
                else 2
                if "» was not held" in text
                else 0
            )

        return (
            np.eye(4)[list(map(label, encoded["first"].to_pylist(), encoded["second"].to_pylist()))] * 0.8
            + 0.05
        )


def reader_with(folder, max_tokens):
    texts = [LAST, TWO_DRUGS, "the drug reaction", *(question.wording for question in QUESTIONS.values())]
    write_tiny_checkpoint(folder, texts, max_position_embeddings=max_tokens)
    return Reader(Scripted.from_checkpoint(folder, 4, 0), (2, 3), 20)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return reader_with(tmp_path_factory.mktemp("bert"), 128)


def cases(text, *drugs):
    return marked([(text, drug, "bleeding") for drug in drugs])


def review(case, answers, patient="p", split="train"):
    return Review(f"note of {patient}", patient, split, case, answers, {}, True)


@pytest.mark.parametrize(
    "before", ["Na 139 K 4.1 " * 300, "7" * 99 + " " + "q8" * 3000 + ". ", "warfarin " * 500 + ". "]
)
def test_a_note_past_the_encoder_s_limit_is_read_to_its_last_sentence(reader, before):
    (reading,) = reader.read(cases(before + LAST, "warfarin"))
    assert reading.answers[3] == Answer("yes", ((len(before), len(before + LAST)),), pytest.approx(0.85))
    assert reading.answers[2] == Answer("unknown", (), pytest.approx(0.9))
    assert 1 not in reading.answers


def test_two_drugs_in_one_note_get_their_own_answers_and_evidence(reader):
    both = cases(TWO_DRUGS, "warfarin", "clopidogrel")
    readings = reader.read(both)
    assert [(each.answers[3].value, TWO_DRUGS[slice(*each.answers[3].spans[0])]) for each in readings] == [
        ("yes", "Coumadin was held."),
        ("no", "Plavix was not held."),
    ]
    assert readings[0].relevant[3].tolist() == [True, False]
    assert readings[0].retrieved(both[0]).count("walked") == 13


def test_evidence_that_no_one_sentence_holds_is_the_paragraph(reader):
    text = "He bled on warfarin\n\nwas held. Then he slept.\n"
    assert reader.read(cases(text, "warfarin"))[0].answers[3].spans == ((0, len(text) - 1),)


def test_an_encoder_with_no_room_for_the_note_is_refused(tmp_path):
    with pytest.raises(InputError, match="24 tokens"):
        reader_with(tmp_path, 24).read(cases(LAST, "warfarin"))


def examples_of(reader, reviews, most=8):
    rows = make_examples(reader, reviews, most, 0).to_pylist()
    assert len({row["example"] for row in rows}) == len(rows)
    return [(row["first"], " ".join(row["second"].split()), CLASSES[row["label"]]) for row in rows]


def test_a_paragraph_takes_the_answer_that_it_overlaps_and_the_others_are_irrelevant(reader):
    (case,) = cases(TWO_DRUGS, "warfarin")
    examples = examples_of(reader, [review(case, {3: Answer("yes", ((18, 26),))})])
    assert {question for question, _, _ in examples} == {QUESTIONS[3].about("warfarin", "bleeding")}
    assert [label for _, text, label in examples if text.count(".") > 1] == ["yes", "irrelevant"]
    sentences = [(text, label) for _, text, label in examples if text.count(".") == 1]
    assert sentences[0] == ("« Coumadin » was held.", "yes")
    assert [label for _, label in sentences[1:]] == ["irrelevant"] * 2


def test_a_row_without_evidence_says_that_the_note_was_read_unless_it_is_a_yes(reader):
    reviews = [review(cases(LAST, "warfarin")[0], {2: Answer("yes"), 3: Answer("unknown"), 4: Answer("no")})]
    assert [(question.split()[2], label) for question, _, label in examples_of(reader, reviews)] == [
        ("improve", "irrelevant")
    ]
    assert questions_with_evidence(reviews) == ()


def test_the_other_drug_s_evidence_is_always_among_the_irrelevant_examples(reader):
    one, other = cases(TWO_DRUGS, "warfarin", "clopidogrel")
    reviews = [review(one, {3: Answer("yes", ((9, 27),))}), review(other, {3: Answer("no", ((38, 58),))})]
    assert [
        example[1:] for example in examples_of(replace(reader, paragraph_sentences=1), reviews, most=1)
    ] == [
        ("« Coumadin » was held.", "yes"),
        ("Plavix was not held.", "irrelevant"),
        ("« Plavix » was not held.", "no"),
        ("Coumadin was held.", "irrelevant"),
    ]


def test_folds_and_spared_validation_patients_keep_a_patient_s_cases_together():
    cited, silent = {2: Answer("yes", ((0, 4),)), 3: Answer("unknown")}, {2: Answer("unknown")}
    reviews = [
        review(case, cited if number < 2 else silent, f"p{number}")
        for number in range(21)
        for case in cases(LAST, "warfarin", "apixaban")
    ]
    for parts, sizes in [(divide(reviews), [36, 6]), (in_two_folds(reviews), [22, 20])]:
        assert list(map(len, parts)) == sizes
        assert not {each.patient_id for each in parts[0]} & {each.patient_id for each in parts[1]}
    assert list(map(questions_with_evidence, in_two_folds(reviews))) == [(2,), (2,)]
    assert has_categories(reviews)
    assert not has_categories([replace(each, answers={2: each.answers[2]}) for each in reviews])
    assert not has_categories([replace(each, is_complete=False) for each in reviews])


def test_where_paragraphs_disagree_float32_picks_the_answer(reader, monkeypatch):
    def probabilities(self, encoded, precision):
        doubts = [0.010, 0.011] if precision == "float32" else [0.011, 0.010]
        return np.array([[doubts[0], 1 - doubts[0], 0, 0], [doubts[1], 0, 1 - doubts[1], 0]])

    monkeypatch.setattr(Scripted, "probabilities", probabilities)
    (reading,) = replace(reader, questions=(3,), paragraph_sentences=1).read(
        cases(f"{LAST} It did not.", "warfarin")
    )
    assert reading.answers[3].value == "yes"


def test_evidence_weighs_more_unless_the_irrelevant_were_thinned_out(reader):
    reviews = [
        review(
            cases(f"{LAST} He slept. He walked. He bled. He walked.", "warfarin")[0],
            {3: Answer("yes", ((0, 9),))},
        )
    ]
    weights = [
        make_examples(replace(reader, paragraph_sentences=1), reviews, most, 0)["weight"].to_pylist()
        for most in (8, 2, 1)
    ]
    assert weights == [[2, 1, 1, 1, 1], [2, 2, 2], [2, 2]]
