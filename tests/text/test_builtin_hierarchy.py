"""The built-in lexicon's hierarchy and codes."""

import pyarrow.compute as pc
import pytest

from noterep.text.annotator import Annotator
from noterep.text.lexicon import data_lines
from noterep.text.lexicons import builtin
from noterep.text.lexicons.builtin_parents import Group, Hierarchy
from noterep.text.lookup import concepts_called
from noterep.text.settings import LexiconSource

KINDS = [  # a concept, what is below it, and what is not
    (
        "cancer",
        "NSCLC; melanoma; pancreatic cancer; glioblastoma; CLL",
        "lipoma; ovarian cyst; thyroid nodule; adenoma",
    ),
    ("tumor", "lipoma; lymphoma; meningioma", "myasthenia gravis; chalazion"),
    ("diabetes", "T2DM; DKA; diabetic retinopathy", "diabetes insipidus; prediabetes"),
    ("bleeding", "melena; hematochezia; subdural hematoma; epistaxis", "thrombotic thrombocytopenic purpura"),
    ("kidney disease", "CKD3; ESRD; AKI", "diabetes insipidus"),
    ("heart disease", "a-fib; NSTEMI; CHF", "Turner syndrome"),
    ("hypertension", "preeclampsia", "pulmonary hypertension; portal hypertension"),
    ("infection", "UTI; pneumonia; cellulitis; COVID-19", "allergic rhinitis; ankylosing spondylitis"),
    ("fracture", "hip fracture; rib fracture; compression fracture", "sprain"),
    ("depression", "dysthymic disorder", "respiratory depression; ST depression"),
    ("anticoagulant", "Coumadin; Eliquis; Lovenox; heparin", "aspirin; protamine"),
    ("opioid", "Percocet; Dilaudid; fentanyl patch; co-codamol", "naloxone; acetaminophen"),
    ("antibiotic", "Bactrim; Zosyn; Keflex; vancomycin", "fluconazole; acyclovir; penicillamine"),
    ("beta blocker", "Toprol; carvedilol", "stanozolol; albuterol"),
    ("surgery", "CABG; appendectomy; knee replacement", "phlebotomy; dialysis"),
]


@pytest.fixture(scope="module")
def annotator():
    return Annotator.default()


@pytest.mark.parametrize(("kind", "below", "not_below"), KINDS)
def test_descendants(annotator, kind, below, not_below):
    descendants = set(annotator.lexicon.descendants(concepts_called(annotator, kind)))
    meant = {term: concepts_called(annotator, term)[0] for term in f"{below}; {not_below}".split("; ")}
    assert [term for term, concept_id in meant.items() if concept_id in descendants] == below.split("; ")


def test_drug_classes_and_codes(annotator):
    lexicon, concepts = annotator.lexicon, annotator.concepts().set_index("concept_id")
    assert lexicon.drug_classes("drug/warfarin") == [
        "vitamin K antagonist",
        "anticoagulant",
        "antithrombotic",
    ]
    assert lexicon.drug_classes("drug/oxycodone_and_acetaminophen") == ["opioid", "analgesic"]
    assert list(concepts["codes"]["drug/warfarin"]) == ["DRUGBANK:DB00682", "MESH:D014859"]
    assert concepts_called(annotator, "LOINC:2160-0") == ["lab/creatinine"]
    assert {line.split()[0] for line in data_lines("codes.txt")} <= set(concepts.index)


@pytest.mark.slow
def test_every_name_in_the_lists_is_a_concept():
    terms = builtin.read(LexiconSource(format="builtin"))
    for name in builtin.GROUPS:
        group = Group(name, terms.filter(pc.starts_with(terms["concept_id"], f"{name}/")))
        assert Hierarchy(group).unknown == []
