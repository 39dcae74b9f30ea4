import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.lexicons import ambiguous, builtin, lists
from noterep.text.settings import LexiconSource

CASES = {
    # Wrong concepts
    "chronic renal failure": "disorder/chronic_kidney_disease",
    "Right CVA tenderness": "disorder/costovertebral_angle_tenderness",
    "Flu shot given": "drug/influenza_vaccines",
    "Lotrimin AF": "drug/clotrimazole",
    "pain medicine": "drug/analgesics",
    "pneumonitis, respiratory depression": "disorder/pneumonitis disorder/respiratory_depression",
    "light green fluid from the ears and nose": "",
    "seen in the pain clinic at the cancer center": "",
    # Shorthand
    "n/v/d": "disorder/nausea disorder/vomiting disorder/diarrhea",
    "Denies f/c, CP or SOB": "disorder/fever disorder/chills disorder/chest_pain disorder/dyspnea",
    "No F/C/N/V": "disorder/fever disorder/chills disorder/nausea disorder/vomiting",
    "no c/c/e": "disorder/clubbing disorder/cyanosis disorder/edema",
    "no m/r/g": "disorder/heart_murmur disorder/friction_rub disorder/gallop",
    "no w/r/r": "disorder/wheezing disorder/crackles disorder/rhonchi",
    "d/c home, f/u in 2 d, r/o w/ c/o; 5 g, N/A, c/d/i": "",
    "CKD3; CKD stage IIIa": "disorder/chronic_kidney_disease_stage_3 disorder/chronic_kidney_disease_stage_3",
    "Diabetes mellitus, type 2": "disorder/type_2_diabetes_mellitus",
    "diabetes 2 years ago": "disorder/diabetes_mellitus",
    # Groups
    "dialysis, CABG, pacemaker": "procedure/dialysis procedure/coronary_artery_bypass_graft device/pacemaker",
    "creatinine, ejection fraction": "lab/creatinine lab/ejection_fraction",
    "serum creatinine level, digoxin level": "lab/creatinine lab/digoxin_level",
    "CT of the head, CXR, EKG": "test/head_ct test/chest_x_ray test/electrocardiogram",
    "T 98.6, BP 82/40, SpO2 91%": "vital/temperature vital/blood_pressure vital/oxygen_saturation",
    "Former smoker, drinks alcohol, lives alone": "social/smoking social/alcohol_use social/living_alone",
    "Right total knee arthroplasty under spinal anaesthesia, tibial component, walker": (
        "procedure/knee_replacement procedure/spinal_anesthesia device/joint_prosthesis device/walker"
    ),
    # Senses
    "potassium 3.1": "lab/potassium",
    "potassium of 3.1 mEq/L": "lab/potassium",
    "potassium 20 mEq daily": "drug/potassium",
    "potassium 20mEq": "drug/potassium",
    "K 4.1 Mg 2.0, 10 mg 2 times a day": "lab/potassium lab/magnesium",
    "history of MS": "disorder/multiple_sclerosis",
    "severe MS": "disorder/mitral_valve_stenosis",
    "MS: alert": "",
    "PT 14.1": "lab/prothrombin_time",
    "PT/OT to see": "procedure/physical_therapy procedure/occupational_therapy",
    "PT is a 60 yo": "",
    "97% on RA": "",
    "seropositive RA": "disorder/rheumatoid_arthritis",
    "Follow up with PCP": "",
    "PCP prophylaxis": "disorder/pneumocystis_pneumonia procedure/prophylaxis",
    "ASA 81 mg": "drug/aspirin",
    "ASA class II": "",
    "Neck supple, no LAD": "disorder/lymphadenopathy",
    "the proximal LAD": "",
    "Neck supple.\n\nLAD": "",
}


@pytest.fixture(scope="module")
def annotator():
    return Annotator.default()


def concepts(annotator, text):
    return " ".join(mention.concept_id for mention in annotator.annotate(text))


@pytest.mark.parametrize("text", CASES)
def test_the_concepts_of_a_phrase(annotator, text):
    assert concepts(annotator, text) == CASES[text]


def test_each_part_of_shorthand_is_flagged(annotator):
    mentions = annotator.annotate("n/v/d. Denies f/c, CP or SOB")
    assert [mention.negated for mention in mentions] == [False] * 3 + [True] * 4


def test_senses_are_saved_and_do_not_cross_notes(annotator):
    loaded = Annotator.loads(annotator.dumps())
    found = loaded.annotate_batch(pa.array(["history of", "MS", "history of MS", "K", "3.1"])).to_pylist()
    assert [len(mentions) for mentions in found] == [0, 0, 1, 0, 0]


def test_every_sense_has_its_concept(annotator):
    assert {concept for _, concept in ambiguous.listed_senses()} <= set(
        annotator.lexicon.concept_ids.to_pylist()
    )


def test_senses_yield_to_groups_stop_lists_and_a_sites_own_terms(tmp_path):
    path = tmp_path / "site.csv"
    path.write_text("concept_id,term\nschool/middle,MS\n")
    ours = LexiconSource(format="builtin", groups=("lab", "vital"), stop=("Na",))
    annotator = Annotator.from_config((LexiconSource(path=str(path)), ours), None)
    text = "history of MS. Na 140, potassium 3.1, BP 90/60. Gave potassium 20 mEq for cramps."
    assert concepts(annotator, text) == "school/middle lab/potassium vital/blood_pressure"


def test_an_unknown_group_is_refused():
    with pytest.raises(InputError, match="social, not labs"):
        builtin.read(LexiconSource(format="builtin", groups=("labs",)))


def test_the_format_of_a_list(monkeypatch):
    lines = ["$joint = knee; {hip,coxal}", "+$joint pain(s) | =gout; {,acute} podagra"]
    monkeypatch.setattr(lists, "data_lines", lambda _: lines)
    assert list(lists.read_list("")) == [
        (["knee pain", "knee pains"], "+"),
        (["hip pain", "hip pains", "coxal pain", "coxal pains"], "+"),
        (["gout", "podagra", "acute podagra"], "="),
    ]
