import json
import random
from dataclasses import asdict

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.context import CUED_FLAGS
from tests.text.labelled import lines_of, relabel
from tests.text.soup import TERMS, soup


@pytest.mark.parametrize("line", lines_of("sentences.txt"))
def test_sentence(line):
    assert relabel(line) == line
    assert relabel(line, alone=True) == line


@pytest.mark.parametrize("line", lines_of("qualified.txt"))
def test_sentence_with_every_flag(line):
    assert relabel(line, letters="nfuhas") == line


def test_a_mention_keeps_its_cues():
    annotator = Annotator({"gout": "G"})
    cues = [
        m.cue for m in annotator.annotate("Gout. DENIES gout. No family history of gout. Gout was ruled out.")
    ]
    assert cues == [None, "denies", "family history; no", "ruled out"]


def test_a_cue_inside_a_term_is_only_a_word():
    line = "{Migraine without aura} and {nausea}. {Sister Mary Joseph nodule} with {ascites}."
    assert relabel(line) == line


def test_cues_work_when_the_lexicon_holds_them_too():
    line = "{No} {fever:n}. {Mother} has {gout:f}."
    assert relabel(line) == line


@pytest.mark.parametrize(
    ("context", "line"),
    [
        ({"negated": {"before": ["kein"]}}, "Kein {Fieber:n}, {Husten:n}."),
        ({"uncertain": {"after": ["TBC"]}}, "{Gout:u} tbc."),
        ({"relatives": ["nana"]}, "Nana has {gout:f}."),
        ({"sections": {"family": ["kin"]}}, "KIN:\n{Gout:f}.\nPLAN: treat {pain}".replace("\n", r"\n")),
        ({"pseudo": ["resolved"]}, "{Fever} resolved."),
        ({"ends": ["aber"]}, "No {fever:n} aber {cough}."),
        ({"negated": {"after": ["unlikely"]}}, "{Gout:n} is unlikely."),
        ({"historical": {"before": ["z.n."]}}, "Z.n. {stroke:h}."),
        ({"stopped": {"after": ["abgesetzt"]}}, "{+Warfarin:s} abgesetzt."),
        ({"sections": {"allergies": ["cave"]}}, "CAVE: {+penicillin:a}"),
        ({"pseudo": ["prior"]}, "Prior {stroke}."),
    ],
)
def test_a_site_adds_or_overrides_cues(context, line):
    assert relabel(line, letters="nfuhas", context=context) == line
    assert relabel(line, letters="nfuhas") != line


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"negated": {"before": ["nix"]}, "uncertain": {"after": ["NIX"]}}, "more than one flag"),
        ({"negated": {"befor": ["nix"]}}, "negated.befor"),
        ({"pseudo": ["\u200b"]}, "no word or symbol"),
    ],
)
def test_bad_cues_are_refused(context, message):
    with pytest.raises(InputError, match=message):
        Annotator({"gout": "G"}, context)


def test_a_note_is_annotated_alike_whatever_its_neighbours():
    annotator = Annotator(TERMS)
    texts = soup(random.Random(0), 3000)
    together = annotator.annotate_batch(pa.array(texts)).to_pylist()
    assert sum(mention["cue"] is not None for mentions in together for mention in mentions) > 1000
    assert together == [annotator.annotate_batch(pa.array([text]))[0].as_py() for text in texts]


def test_one_note_is_annotated_as_it_is_in_a_batch():
    annotator, texts = Annotator(TERMS), soup(random.Random(2), 2000)
    together = annotator.annotate_batch(pa.array(texts)).to_pylist()
    assert together == [list(map(asdict, annotator.annotate(text))) for text in texts]


NOTE = """Reason for visit: cough

PAST MEDICAL HISTORY:
1. Gout
Cardiac: angina

FAMILY HISTORY
Stroke

Allergies:
Penicillin (rash)

Physical Exam
Lungs: no wheeze
Edema

KIN: asthma

Assessment and Plan
Pneumonia
Stop warfarin"""


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "  ", "~", r"\n", r"\r\n", "\\.br\\", "<br>"])
def test_sections_and_flags_are_the_same_however_lines_were_exported(line_break):
    disorders = ["cough", "gout", "angina", "stroke", "rash", "wheeze", "edema", "asthma", "pneumonia"]
    terms = dict.fromkeys(disorders, "C") | dict.fromkeys(["penicillin", "warfarin"], "drug/D")
    mentions = Annotator(terms, {"sections": {"kin": ["kin"]}}).annotate(NOTE.replace("\n", line_break))
    assert [(each.section, *(flag for flag in CUED_FLAGS if getattr(each, flag))) for each in mentions] == [
        ("chief_complaint",),
        *[("past_medical_history", "historical")] * 2,
        ("family_history", "family"),
        ("allergies", "allergy"),
        ("allergies",),
        ("physical_exam", "negated"),
        ("physical_exam",),
        ("kin",),
        ("assessment_and_plan",),
        ("assessment_and_plan", "stopped"),
    ]


def _flags(case):
    """Of the target, with a lexicon of it alone."""
    mentions = Annotator({case["target"]: "C"}).annotate(case["text"])
    found = [mention for mention in mentions if mention.start <= case["start"] < mention.end]
    return {flag: bool(found) and getattr(found[0], flag) for flag in ("negated", "family", "uncertain")}


def test_negation_on_the_negex_kit(data):
    cases = [json.loads(line) for line in (data / "context/negex.jsonl").read_text().splitlines()]
    pairs = [(_flags(case)["negated"], case["negated"]) for case in cases]
    assert 2 * pairs.count((True, True)) / sum(map(sum, pairs)) >= 0.97


@pytest.mark.parametrize("name", ["hard", "exports"])
def test_hard_sentences(data, name):
    cases = [json.loads(line) for line in (data / f"context/{name}.jsonl").read_text().splitlines()]
    assert sum(_flags(case).items() <= case.items() for case in cases) >= 0.9 * len(cases)
