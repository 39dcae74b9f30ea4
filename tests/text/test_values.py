import random

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.mentions import distinct_tokens

NAMES = "INR|Hgb|hematocrit|EF|BP|HR|temp|glucose|platelets|troponin|potassium|creatinine|AST|ALT|WBC|TSH"
TERMS = {name: name for name in NAMES.split("|")} | {
    "hemoglobin": "Hgb",
    "anion": "lab/anion",
    "fever": "fever",
    "warfarin": "drug/warfarin",
}
ANNOTATOR = Annotator(TERMS)


def measured(text, annotator=ANNOTATOR):
    return [(mention.value, mention.level) for mention in annotator.annotate(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("INR 8.2", [(8.2, "high")]),
        ("INR: 2.5.", [(2.5, None)]),
        ("INR 8,2", [(8.2, "high")]),
        ("Hgb of 6.1", [(6.1, "low")]),
        ("Her hemoglobin this morning was only 6.1g/dL", [(6.1, "low")]),
        ("Hgb 140", [(140, None)]),
        ("Hgb 14 g/L", [(14, "low")]),
        ("Hgb (g/L) | 61", [(61, "low")]),
        ("Hgb dropped from 12.4 to 6.1", [(6.1, "low")]),
        ("Hgb 12.4 -> 6.1", [(6.1, "low")]),
        ("Hgb on 3/4/21 was 6.1", [(6.1, "low")]),
        ("EF 25%", [(25, "low")]),
        ("EF 25-30%", [(25, "low")]),
        ("EF .25", [(0.25, "low")]),
        ("BP 82/40 HR 130", [(82, "low"), (130, "high")]),
        ("temp 101.2F, temp 37", [(101.2, "high"), (37, None)]),
        ("platelets 45,000; platelets 245", [(45000, "low"), (245, None)]),
        ("glucose 22", [(22, None)]),  # high in mmol/L, and low in mg/dL
        ("glucose 22 mmol/L", [(22, "high")]),
        ("creatinine 2 nmol/L", [(2, None)]),
        ("troponin <0.05", [(0.05, None)]),
        ("INR >10", [(10, "high")]),
        ("elevated INR; potassium is low", [(None, "high"), (None, "low")]),
        ("anion 12", [(12, None)]),
        ("CSF: WBC 2, glucose 55. WBC 2", [(2, None), (55, None), (2, "low")]),
        ("goal INR 4", [(None, None)]),
        ("INR 3 days ago", [(None, None)]),
        ("1. Check INR\n2. Rest", [(None, None)]),
        ("INR\n\n8 patients", [(None, None)]),
        ("AST/ALT 120/80", [(None, None)] * 2),
        ("hemoglobin and hematocrit of 8 and 25.", [(None, None)] * 2),
        ("INR 1234567890123456789012", [(None, None)]),
        ("fever 3, warfarin 5 mg", [(None, None)] * 2),
    ],
)
def test_a_value_and_its_level(text, expected):
    assert measured(text) == expected


def test_a_number_is_read_as_python_reads_it_and_ends_with_its_note():
    generator = random.Random(0)
    numbers = [f"{generator.uniform(0, 999):.{generator.randrange(4)}f}" for _ in range(300)]
    texts = [text for number in numbers for text in (f"TSH {number}", "5 more")]
    values = ANNOTATOR.annotate_batch(pa.array(texts)).flatten().field("value")
    assert values.to_pylist() == list(map(float, numbers))


def test_a_site_sets_its_own_limits():
    annotator = Annotator(TERMS, {"ranges": {"INR": {"high": 1.2}, "anion": {"low": 20}}})
    assert measured("INR 2.5, anion 12 mmol/L", annotator) == [(2.5, "high"), (12, "low")]
    with pytest.raises(InputError, match="low is above high"):
        Annotator(TERMS, {"ranges": {"INR": {"low": 3, "high": 2}}})


def test_an_allergy_and_a_level_are_tokens_of_their_own():
    text = "Allergic to warfarin. INR 8.2, then INR 2. Return if Hgb 6. Warfarin was held."
    assert distinct_tokens(ANNOTATOR.annotate_batch(pa.array([text]))).to_pylist() == [
        ["Hgb:low:uncertain", "INR", "INR:high", "drug/warfarin", "drug/warfarin:allergy"]
    ]
