"""What `find_reactions` makes of the ways in which notes tell of a reaction, or only seem to."""

import pytest

from noterep import find_reactions


def cases(table):
    """Reads lines of "text => drug: event; drug: event". A star marks a past reaction."""
    rows = [line.strip().replace("\\n", "\n").partition(" => ") for line in table.strip().splitlines()]
    return [(text, sorted(pairs.split("; ")) if pairs else []) for text, _, pairs in rows]


def pairs(text):
    return sorted(f"{each.drug}: {each.event}{'*' * each.past}" for each in find_reactions(text))


BLAMED = """
Hematuria, likely secondary to warfarin. => warfarin: hematuria
Hematuria, possibly due to Coumadin. => warfarin: hematuria
Hematuria is thought to be related to warfarin. => warfarin: hematuria
Hematuria may be from warfarin. => warfarin: hematuria
Suspect warfarin-induced hematuria. => warfarin: hematuria
Hematuria, ? warfarin related. => warfarin: hematuria
Cannot exclude warfarin as the cause of the hematuria. => warfarin: hematuria
Concern that the warfarin is contributing to her hematuria. => warfarin: hematuria
Melena 2/2 apixaban. => apixaban: gastrointestinal bleeding
Pancytopenia. Cultures negative. Methotrexate is the likely cause. => methotrexate: pancytopenia
Nephritis, most likely culprit is omeprazole. => omeprazole: nephritis
Leukocytosis, likely prednisone effect. => prednisone: leukocytosis
Cr 2.1, likely from tobramycin. => tobramycin: elevated creatinine
Tolerating imatinib apart from mild nausea. => imatinib: nausea
Ibrutinib c/b atrial fibrillation. => ibrutinib: atrial fibrillation
Digoxin level 4.1. Given DigiFab. => digoxin: toxicity
AKI in the setting of vancomycin. => vancomycin: acute kidney injury
# Hyponatremia. Likely due to HCTZ. => hydrochlorothiazide: hyponatremia
Cough - probably ACE inhibitor side effect. => ace inhibitor: cough
She attributes the insomnia to sertraline. => sertraline: insomnia
Her rash is a known side effect of lamotrigine. => lamotrigine: rash
Pancreatitis, with azathioprine felt to be the culprit. => azathioprine: pancreatitis
Lisinopril gave him a cough. => lisinopril: cough
Gabapentin made her dizzy. => gabapentin: dizziness
She is somnolent from her oxycodone. => oxycodone: drowsiness
Course complicated by heparin-induced thrombocytopenia. => heparin: heparin induced thrombocytopenia
Contrast-induced nephropathy after cath. => contrast agent: contrast nephropathy
The mental status changes were medication related, specifically from the Ativan. => lorazepam: altered mental status
Dizziness, probably Flomax. => tamsulosin: dizziness
Prednisone for gout caused insomnia and hyperglycemia. => prednisone: insomnia; prednisone: hyperglycemia
Altace caused cough, Lipitor and Zetia caused myalgias. => ramipril: cough; atorvastatin: myalgia; ezetimibe: myalgia
Hypertension, diabetes, neuropathy secondary to paclitaxel. => paclitaxel: neuropathy
Nausea from morphine has resolved. => morphine: nausea
Admitted with digoxin toxicity. => digoxin: toxicity
She had an allergic reaction to Keflex. => cephalexin: allergic reaction
Delirium, multifactorial, with a contribution from lorazepam. => lorazepam: delirium
"""
ACTED_ON = """
Metoprolol was held because of bradycardia. => metoprolol: bradycardia
Lisinopril d/c'd due to angioedema. => lisinopril: angioedema
He stopped the prophylactic Macrodantin due to hives. => nitrofurantoin: urticaria
Because of diarrhea, metformin was reduced. => metformin: diarrhea
He had to back down on his WelChol because of increased backache. => colesevelam: back pain
Switched from lisinopril to losartan because of cough. => lisinopril: cough
Lisinopril was changed to losartan due to cough. => lisinopril: cough
Apixaban held for melena. => apixaban: gastrointestinal bleeding
Oxaliplatin dose reduced by 20% for neuropathy. => oxaliplatin: neuropathy
Lisinopril was discontinued in favor of losartan owing to angioedema. => lisinopril: angioedema
Unable to tolerate baclofen because of sedation. => baclofen: sedation
She did not tolerate metformin. => metformin: intolerance
Metformin intolerance (diarrhea). => metformin: diarrhea
She tried Lupron and stopped secondary to side effects. => leuprolide: adverse reaction
Neutropenia requiring discontinuation of clozapine. => clozapine: neutropenia
The tremor resolved after lithium was stopped. => lithium: tremor
He takes atenolol, but we had to hold it because of hypotension. => atenolol: hypotension
Potassium was 6.4. Spironolactone was stopped. => spironolactone: hyperkalemia
"""
IN_TIME = """
She developed a rash two days after starting amoxicillin for otitis. => amoxicillin: rash
Since starting amlodipine he has had ankle swelling. => amlodipine: peripheral edema
He was started on Tegretol but developed hallucinations and was switched to Trileptal. => carbamazepine: hallucination
Became hypotensive after receiving morphine. => morphine: hypotension
Bactrim was started on Monday. Three days later she developed hives. => trimethoprim/sulfamethoxazole: urticaria
She began topiramate in May. The medication caused tingling. => topiramate: paresthesia
He was put on tramadol. It made him nauseated. => tramadol: nausea
She has a dry cough. This is likely due to her lisinopril. => lisinopril: cough
GI bleed on warfarin. => warfarin: gastrointestinal bleeding
Medications: warfarin, metoprolol.\\nHe presents with melena. => warfarin: gastrointestinal bleeding
Home medications include warfarin. Anticoagulation was complicated by epistaxis. => warfarin: epistaxis
"""
MEASURED = """
INR 9 on warfarin. => warfarin: supratherapeutic inr
Takes glipizide. Glucose was 38 on arrival. => glipizide: hypoglycemia
On heparin drip. Platelets 42,000 today. => heparin: thrombocytopenia
Creatinine rose after gentamicin was started. => gentamicin: elevated creatinine
Her potassium rose to 6.1 after Bactrim was added. => trimethoprim/sulfamethoxazole: hyperkalemia
Elevated LFTs due to isoniazid. => isoniazid: elevated liver enzymes
He received hydromorphone overnight. Found unresponsive, and was given Narcan. => hydromorphone: unresponsiveness
He received hydromorphone overnight. Narcan was given at 3. => hydromorphone: toxicity
"""
UNKNOWN_TO_THE_LEXICON = """
Minocycline-induced blue teeth. => minocycline: blue teeth
She stopped efavirenz because of vivid imagery. => efavirenz: vivid imagery
Keppra made her feel spacey. => levetiracetam: feeling spacey
She thinks the Topamax is affecting her memory. => topiramate: affecting her memory
Ibuprofen causes his throat to swell. => ibuprofen: throat to swell
"""
OLD = """
Not on Coumadin due to prior subdural hematoma while taking it. => warfarin: intracranial bleeding*
ALLERGIES: Penicillin (rash), codeine - nausea, latex. => penicillin: rash*; codeine: nausea*
Allergies:\\nLisinopril: angioedema\\nMorphine causes itching => lisinopril: angioedema*; morphine: pruritus*
Allergic to sulfa, which causes hives. => sulfonamide: urticaria*
ALLERGIES: Rash with penicillin and nausea with codeine. => penicillin: rash*; codeine: nausea*
History of pancreatitis associated with Prilosec. => omeprazole: pancreatitis*
He had myalgias with simvastatin in the past. => simvastatin: myalgia*
"""
INDICATIONS = """
History of blood clots, on warfarin.
Atrial fibrillation on Coumadin.
She was placed on IV Reglan because of nausea and vomiting.
Zofran as needed for nausea.
He developed seizures and was treated with levetiracetam.
She developed a fever, so vancomycin was started.
The patient became hypotensive. Norepinephrine was started.
Chest pain improved after nitroglycerin.
Pain controlled with oxycodone.
Due to back pain, he had been taking Percocet.
Headache despite ibuprofen.
Warfarin was held for the colonoscopy.
Hyperkalemia due to renal failure, improving with Kayexalate.
"""
WARNINGS = """
We have discussed bleeding, infection and stroke. He takes Plavix.
Risks of warfarin, including GI bleeding, were discussed.
Warfarin may cause bleeding.
Side effects of tamoxifen were discussed in detail.
Call if you develop a rash while taking lamotrigine.
Stop the lisinopril if cough develops.
Monitor for hypoglycemia on insulin.
Hold metoprolol for bradycardia.
Counseled that metformin can cause diarrhea.
He is on apixaban and knows to return for any melena.
"""
NOT_THIS_DRUG = """
The patient will not be placed on Plavix because of a recent GI bleed.
Given his history of intracranial hemorrhage, Lovenox will be held.
Avoid NSAIDs given acute kidney injury.
Clindamycin was chosen because of a penicillin allergy.
Seizure due to missed doses of Keppra.
He had a stroke after stopping Plavix.
She stopped Januvia because of cost.
She stopped Januvia because of Maria Lopez.
Hold metformin given AKI.
Holding lisinopril in the setting of AKI from sepsis.
Methotrexate was switched to Enbrel because of ongoing synovitis.
Diabetes on insulin complicated by neuropathy.
Iron stopped as anemia has resolved.
Rebound hypertension from stopping clonidine.
Lisinopril is an unlikely cause of her cough.
Low suspicion for heparin-induced thrombocytopenia.
Her history includes allergy to penicillin, hypertension and asthma.
Hospitalized for cryptococcosis while on amphotericin B.
Not on anticoagulation due to GI bleed.
The rash is not related to amoxicillin.
I do not think the Adderall is the cause of the weight loss.
No bleeding on warfarin.
Cough, not on an ACE inhibitor.
Tolerating atorvastatin without myalgias or other side effects.
Her mother had a GI bleed on warfarin.
INR 2.5 on warfarin.
ALLERGIES: Penicillin.
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        case
        for table in (BLAMED, ACTED_ON, IN_TIME, MEASURED, UNKNOWN_TO_THE_LEXICON, OLD)
        for case in cases(table)
    ],
)
def test_a_reaction_is_found(text, expected):
    assert pairs(text) == expected


@pytest.mark.parametrize(
    "text", [text for table in (INDICATIONS, WARNINGS, NOT_THIS_DRUG) for text, _ in cases(table)]
)
def test_what_only_looks_like_one_is_not(text):
    assert pairs(text) == []


def test_the_current_bleed_comes_first():
    text = (
        "On warfarin. Hematuria last year. Today admitted with massive bleeding from the groin wound, INR 9."
    )
    first = find_reactions(text)[0]
    assert (first.drug, first.event, first.past) == ("warfarin", "bleeding", False)
    assert text[slice(*first.event_span)] == "bleeding"
    assert first.answers[7] == "yes"
