"""The finder's answers, names, tables of known reactions and batches."""

import pickle

import pyarrow as pa
import pytest

from noterep import InputError, find_reactions
from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.finding.grammar import DRUG, EVENT, LAB, data
from noterep.adr.finding.known import BUILT_IN, SITE, KnownReactions, terms_of
from noterep.adr.settings import Adr
from noterep.text.settings import ContextCues


@pytest.fixture(scope="module")
def finder():
    return ReactionFinder()


def pairs(finder, text):
    return [(each.drug, each.event) for each in finder.find(text)]


@pytest.mark.parametrize(
    ("text", "question", "answer", "quoted"),
    [
        ("She is well. A rash came two days after starting Keflex.", 2, "yes", "A rash came"),
        (
            "The rash began before amoxicillin was started, but may be worsened by amoxicillin.",
            2,
            "no",
            "before",
        ),
        (
            "Cough due to lisinopril. Seen today. Lisinopril was stopped. The cough resolved.",
            3,
            "yes",
            "resolved",
        ),
        ("Cough due to lisinopril. Lisinopril was stopped but the cough persisted.", 3, "no", "persisted"),
        (
            "Hyperkalemia due to spironolactone, which was held. He is 80. He rested. Potassium normalized.",
            3,
            "yes",
            "Potassium",
        ),
        ("Somnolence from morphine. He was given Narcan and improved.", 3, "yes", "Narcan"),
        ("Rash from amoxicillin. On rechallenge the rash recurred.", 4, "yes", "rechallenge"),
        (
            "Rash attributed to allopurinol. Allopurinol was restarted without recurrence.",
            4,
            "no",
            "restarted",
        ),
        ("Hematuria on warfarin, possibly due to a kidney stone.", 5, "yes", "kidney stone"),
        ("Hepatitis due to isoniazid. He is 40. Other causes were excluded.", 5, "no", "Other causes"),
        ("Headache from sildenafil. The headache did not recur with placebo.", 6, "no", "placebo"),
        ("Nausea from digoxin. He is 80. Digoxin level was 3.8.", 7, "yes", "3.8"),
        ("Melena on warfarin. He is 80. INR 8.2.", 7, "yes", "INR 8.2"),
        ("Nausea likely from digoxin, although digoxin level was therapeutic.", 7, "no", "therapeutic"),
        ("Tremor from lithium, which improved when the dose was lowered.", 8, "yes", "lowered"),
        ("Dizziness worsened after gabapentin was increased to 900 mg.", 8, "yes", "increased"),
        ("Rash from Keflex. She had a similar rash with amoxicillin in the past.", 9, "yes", "similar"),
        ("Colitis due to ipilimumab. Biopsy confirmed colitis.", 10, "yes", "Biopsy"),
        ("Jaundice due to isoniazid. He is 40. ALT 900.", 10, "yes", "ALT 900"),
        ("Itching from vancomycin. Infusion stopped. Feels better.", 3, "yes", "better"),
        ("AKI due to tobramycin, Cr 2.8. Changed to cefepime. Cr 1.0 today.", 3, "yes", "Cr 1.0"),
        ("AKI due to tobramycin. It was held and creatinine fell.", 3, "yes", "fell"),
        ("Melena on apixaban. Apixaban held. No further bleeding.", 3, "yes", "No further"),
        (
            "Cough from ramipril. The ACE inhibitor was stopped. He is 70. Cough persists.",
            3,
            "no",
            "persists",
        ),
        ("Flushing from vancomycin. Restarted at half rate without recurrence.", 4, "no", "Restarted"),
        ("Headache after each dose of sildenafil.", 4, "yes", "each dose"),
        ("Delirium from lorazepam. UA and head CT were negative.", 5, "no", "negative"),
        ("Melena on apixaban. EGD showed a duodenal ulcer.", 5, "yes", "ulcer"),
        ("Hyponatremia due to HCTZ, although poor intake may have contributed.", 5, "yes", "contributed"),
        ("Phenytoin level 34. He has nystagmus.", 7, "yes", "34"),
        ("Oxaliplatin was reduced for neuropathy. Symptoms have improved.", 8, "yes", "improved"),
        ("Edema from amlodipine. She had the same swelling on nifedipine years ago.", 9, "yes", "nifedipine"),
        ("Hypothyroidism secondary to nivolumab. TSH 48.", 10, "yes", "TSH 48"),
        ("Pneumonitis from amiodarone. CT showed ground-glass opacities.", 10, "yes", "CT"),
    ],
)
def test_a_question_is_answered_with_its_evidence(text, question, answer, quoted):
    reaction = find_reactions(text)[0]
    assert reaction.answers[question] == answer
    assert quoted in text[slice(*reaction.evidence[question])]


@pytest.mark.parametrize(
    "text",
    [
        "Cough due to lisinopril.",
        "Cough due to lisinopril. Lisinopril was stopped.",
        "Cough due to lisinopril. Aspirin was stopped and the bruising resolved.",
        "Cough due to lisinopril. Lisinopril was stopped. His back pain improved.",
        "Cough due to lisinopril. We will stop lisinopril and see if the cough improves.",
        "Cough due to lisinopril. Metformin was restarted and the diarrhea recurred.",
        "Cough due to lisinopril. Digoxin level was 3.8. CT showed a kidney stone.",
        "Cough due to lisinopril, not due to asthma.",
        "Cough due to lisinopril. Lisinopril was stopped.\n# Back pain\nMuch better. MRI was negative.",
        "Cough due to lisinopril. Physical examination was normal.",
        "Cough due to lisinopril. The diet was stopped. Feels better.",
    ],
)
def test_silence_stays_unknown(text):
    (reaction,) = [each for each in find_reactions(text) if each.drug == "lisinopril"]
    assert reaction.answers == {1: "yes", 2: "yes"}
    assert list(reaction.evidence) == [2]


def test_spans_are_in_code_points():
    text = "Visit 😀 é \ud83d. Melena, likely from Coumadin. Stable."
    (reaction,) = find_reactions(text)
    quoted = [text[slice(*span)] for span in (reaction.drug_span, reaction.event_span, reaction.sentence)]
    assert quoted == ["Coumadin", "Melena", "Melena, likely from Coumadin."]


def test_stronger_evidence_ranks_higher():
    texts = [
        "Rash due to lamotrigine. The rash resolved after lamotrigine was stopped.",
        "Rash due to lamotrigine.",
        "Rash after lamotrigine.",
        "Rash, on lamotrigine.",
    ]
    confidences = [find_reactions(text)[0].confidence for text in texts]
    assert confidences == sorted(set(confidences), reverse=True)


def test_a_drug_and_an_event_that_only_share_a_note_rank_below_stated_reactions():
    (bare,) = find_reactions("Medications: aspirin 81 mg. Presents with bloody stool. Hgb 7.")
    (stated,) = find_reactions("Hiccups, possibly from dexamethasone.")
    assert bare.confidence < 0.5 < 0.8 < stated.confidence


def test_a_pair_comes_once(finder):
    assert pairs(finder, "Melena from Coumadin. Bleeding due to warfarin. GI bleed on anticoagulation.") == [
        ("warfarin", "gastrointestinal bleeding")
    ]


def test_the_released_names_keep_their_meaning(finder):
    listed = Adr()
    for look_up, terms in ((finder.names.drug, listed.drug_terms), (finder.names.event, listed.event_terms)):
        assert {(name, look_up(term)) for name in terms for term in terms[name]} == {
            (name, name) for name in terms
        }
    assert finder.names.event("vaginal bleeding") == "bleeding"
    assert [finder.names.drug(term) for term in ("Lipitor", "warfrin", "melena")] == [
        "atorvastatin",
        None,
        None,
    ]


def test_the_tables_name_what_the_lexicon_has(finder):
    known = data("known")
    drugs = [
        term
        for key in ("reactions", "treats", "antidotes")
        for entry in known[key]
        for term in terms_of(entry["drugs"])
    ]
    drugs += [term for entry in known["antidotes"] for term in terms_of(entry["antidote"])]
    causes = [term for listed in known["other_causes"].values() for term in terms_of(listed)]
    for kind, terms in ((DRUG, drugs), (EVENT, causes), (LAB, list(data("events")["results"]))):
        assert [
            term for term, name in zip(terms, finder.names.look_up(kind, terms), strict=True) if not name
        ] == []


def test_a_class_gives_its_known_reactions_to_its_drugs(finder):
    assert finder.known("ramipril", "angioedema") == (BUILT_IN, True, True, None)
    assert finder.known("enoxaparin", "thrombocytopenia") == (BUILT_IN, True, False, 21)
    assert not finder.known("ramipril", "cough").specific
    assert finder.known("ramipril", "hematuria") is None


def test_a_site_has_its_own_lists_cues_and_known_reactions(finder):
    settings = Adr(
        drugs={"statin": None, "study drug": ["XQ-17"]},
        events={"rash": None, "myalgia": None, "the shakes": ["wobbles"]},
        known_reactions={"study drug": ["rash"]},
    )
    own = ReactionFinder(settings, ContextCues(negated={"before": ["nil by way of"]}))
    assert pairs(own, "Lipitor caused myalgias and insomnia. Rash from Keflex.") == [("statin", "myalgia")]
    assert pairs(own, "Wobbles due to XQ-17.") == [("study drug", "the shakes")]
    assert pairs(own, "Takes XQ-17. He developed a rash.") == [("study drug", "rash")]
    assert pairs(own, "Nil by way of rash from XQ-17.") == []
    assert own.find_batch(pa.array(["Keflex, Zocor, cough, rash"]))[1]["name"].to_pylist() == [
        "statin",
        "rash",
    ]
    assert own.known("study drug", "rash").source == SITE
    assert own.fingerprint != finder.fingerprint


def test_known_reactions_come_from_a_table_such_as_onsides(tmp_path):
    path = tmp_path / "adverse_reactions.csv"
    path.write_text(
        "pt_meddra_id,pt_meddra_term,num_ingredients,ingredient_names\n"
        "1,Haemorrhage,1,Ginkgo biloba\n2,Tinnitus,1,Prinivil\n3,Gout,2,lisinopril\n4,Rash,1,nosuchdrug\n"
    )
    own = ReactionFinder(Adr(known_reactions=str(path)))
    assert own.known("lisinopril", "tinnitus") == (SITE, False, False, None)
    assert own.known(own.names.drug("Ginkgo biloba"), "epistaxis").source == SITE
    assert own.known("lisinopril", "gout") is None
    assert own.find("Tinnitus from lisinopril.")[0].answers[1] == "yes"


def test_known_reactions_that_cannot_be_used_are_refused(finder, tmp_path):
    path = tmp_path / "known.csv"
    for content, message in (
        ("a,b\n1,2\n", "drug and event"),
        ("drug,event\nrash,warfarin\n", "names no drug"),
    ):
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            KnownReactions(Adr(known_reactions=str(path)), finder.names)
    with pytest.raises(InputError, match="warfrin is no drug"):
        KnownReactions(Adr(known_reactions={"warfrin": ["bleeding"]}), finder.names)


def test_a_batch_gives_each_text_its_own_rows(finder):
    texts = pa.chunked_array(
        [
            ["Started warfarin.", None, ""],
            ["It caused a rash. New melena, INR 8.2. No cough.", "Rash from Keflex."],
        ]
    )
    copy = pickle.loads(pickle.dumps(finder))
    reactions, sightings = copy.find_batch(texts)
    assert copy.fingerprint == finder.fingerprint
    assert reactions.select(["row", "drug", "event"]).to_pylist() == [
        {"row": 4, "drug": "cephalexin", "event": "rash"}
    ]
    assert reactions["answers"][0].as_py() == [
        {"question": 1, "answer": "yes", "start": None, "end": None},
        {"question": 2, "answer": "yes", "start": 0, "end": 17},
    ]
    assert [tuple(row.values()) for row in sightings.select(["row", "name", "started", "value"]).to_pylist()][
        :4
    ] == [
        (0, "warfarin", True, None),
        (3, "rash", False, None),
        (3, "gastrointestinal bleeding", True, None),
        (3, "supratherapeutic inr", True, 8.2),
    ]
    assert [len(table) for table in finder.find_batch(pa.array([], pa.string()))] == [0, 0]


def test_long_lists_do_not_pair_everything_with_everything(finder):
    drugs = sorted(finder.names.members("antibiotic"))[:250]
    events = sorted({event for _, event, _ in finder.known.pairs()})
    assert 0 < len(finder.find(f"{', '.join(drugs)} and Keflex caused {', '.join(events)}.")) <= 200


def test_only_text_is_read():
    assert find_reactions("") == []
    with pytest.raises(InputError, match="give a str"):
        find_reactions(None)
