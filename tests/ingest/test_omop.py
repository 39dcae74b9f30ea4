from itertools import product

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.ingest.formats.omop_modifiers import read_modifiers
from tests.ingest.exports import cells, sample, write

NOTE = """note_id,person_id,note_date,note_datetime,note_class_concept_id,note_text
1,7,2024-01-02,2024-01-02 08:30:00,706531,a
2,7,2024-01-02,2024-01-02 00:00:00,,b
9007199254740993,8,2024-01-03,,,c
"""


def test_midnight_is_a_date_and_a_lag_delays_every_note(tmp_path):
    write(tmp_path, "NOTE.csv", NOTE)
    write(tmp_path, "NOTE_NLP.csv", "note_nlp_id,note_id\n")
    assert cells(
        sample(tmp_path, "notes", "omop", lag="2h"), "note_id", "note_time", "available_time", "note_type"
    ) == [
        ("1", "01-02 08:30", "01-02 10:30", "706531"),
        ("2", "01-02 23:59", "01-03 01:59", None),
        ("9007199254740993", "01-03 23:59", "01-04 01:59", None),
    ]


@pytest.mark.parametrize(
    ("exists", "modifiers", "meaning"),
    [
        (None, None, ""),
        ("Y", None, ""),
        ("N", None, "uncertain unexplained"),
        ("0", "Subject=Patient", "uncertain unexplained"),
        ("true", "Negation=true", "negated"),
        ("F", "Negation=False", ""),
        ("N", "negated=no,subject=family, certainty=undef,conditional=false,general=false", "family"),
        ("N", "Rule_out=true; Conditional=false", "uncertain"),
        (None, "certainty=Negated,experiencer=Other,status=Present", "family negated"),
        (None, "certainty=Possible,experiencer=Patient,status=HistoryOf", "uncertain"),
        (None, "certainty=UNK|status=FamilyHistoryOf", "family"),
        (None, "certainty=Positive,status=Hypothetical", "uncertain"),
        ("Negation=True", None, "negated"),
        ("Uncertain=True", None, "uncertain"),
        ("1", "polarity=-1,subject=family_member,uncertainty=1", "family negated uncertain"),
        ("1", '{"polarity": 1, "laterality": "left"}', "unknown_key"),
        ("Y", "subject=neighbour", "family unknown_value"),
        ("N", "negation: negated; uncertainty: certain", "negated"),
        ("N", "negation: affirmed; uncertainty: uncertain", "uncertain"),
        ("Y", "negation: affirmed; uncertainty: certain", ""),
        (None, "Negation: Not Negated; Experiencer: Family Member; Temporality: Historical", "family"),
        (None, "negation: non-negated\nconditional: conditional", "uncertain"),
        (None, "negation: negated subject: patient", "negated"),
        (None, "rule out: yes polarity = -1", "negated uncertain"),
        (None, "uncertainty: not uncertain; certainty: definite; family_history: no", ""),
        (None, "{'is_negated': True, 'is_family': True, 'is_historical': False}", "family negated"),
        (None, "assertion: associated_with_someone_else", "family"),
        ("N", "status: present", "uncertain unexplained"),
        (None, "Negated; Historical", "negated"),
        ("negation: negated", None, "negated"),
        ("absent", None, "negated"),
        ("?", None, "uncertain unexplained unknown_value"),
    ],
)
def test_what_each_tool_writes(exists, modifiers, meaning):
    (row,) = read_modifiers(pa.array([exists], pa.string()), pa.array([modifiers], pa.string())).to_pylist()
    assert " ".join(name for name, holds in row.items() if holds) == meaning


def test_mentions_take_their_note_s_patient_and_time(tmp_path):
    write(tmp_path, "NOTE.csv", NOTE)
    header = "note_id,note_nlp_concept_id,note_nlp_source_concept_id,nlp_date,term_exists,term_modifiers\n"
    lines = ["1,11,,2030-01-01,Y,", "1,12,,2030-01-01,N,", "2,fever,C0015967,2030-01-01,Negation=True,"]
    lines += [f"1,{concept},5,2030-01-01,Y," for concept in (0, -99999, 4307844, "")] + [
        "3,11,,2030-01-01,Y,"
    ]
    write(tmp_path, "NOTE_NLP.csv", header + "\n".join(lines))
    found = sample(tmp_path, "mentions", "omop")
    assert cells(found, "patient_id", "available_time", "tokens") == [
        ("7", "01-02 08:30", "11\x1f12:uncertain"),
        ("7", "01-02 23:59", "C0015967:negated"),
    ]
    assert found.tally.skips == {"no concept": 3, "a section": 1}
    assert found.tally.reasons == {"its note is not in NOTE, or is there twice": 1}
    assert (found.tally.counts["read"], list(found.tally.remarks.values())) == (8, [1])


def test_one_nlp_system_must_be_chosen(tmp_path):
    write(tmp_path, "NOTE.csv", NOTE)
    write(tmp_path, "note_nlp_1.csv", "note_id,note_nlp_concept_id,nlp_system\n1,11,cTAKES\n")
    write(tmp_path, "note_nlp_2.csv", "note_id,note_nlp_concept_id,nlp_system\n1,12,MedTagger\n")
    with pytest.raises(InputError, match=r"nlp_system has 2 values.*Set `nlp_system`"):
        sample(tmp_path, "mentions", "omop")
    found = sample(tmp_path, "mentions", "omop", nlp_system="medtagger")
    assert (cells(found, "tokens"), found.tally.skips) == (["12"], {"of another nlp_system": 1})


def test_a_diagnosis_has_its_source_s_code_or_is_counted_as_unmapped(tmp_path):
    concepts = [
        "concept_id\tconcept_name\tdomain_id\tvocabulary_id\tconcept_code",
        '1\t"Unbalanced\tCondition\tICD9CM\t042',
        "2\tNA\tObservation\tICD10CM\tZ79.01\r",
        '3\t5" of it\tCondition\tICD10\tI10',
        "4\tHypertension\tCondition\tSNOMED\t38341003",
    ]
    write(tmp_path, "vocabulary/CONCEPT.csv", "\n".join(concepts))
    header = "person_id,condition_start_date,condition_concept_id,condition_source_concept_id,"
    header += "condition_source_value,condition_status_source_value\n"
    lines = ["4,1,x,", "5,1,x,", "4,2,x,", "4,3,x,", "4,0,4019,", "0,0,4019,", "9,,x,", "4,1,x,Rule-out"]
    write(tmp_path, "CONDITION_OCCURRENCE.csv", header + "\n".join(f"7,20240102,{line}" for line in lines))
    found = sample(tmp_path, "events", "omop")
    assert cells(found, "code_system", "code") == [
        ("ICD10", "I10"),
        ("OMOP", "9"),
        ("SNOMED", "38341003"),
        ("icd10cm", "Z79.01"),
        ("icd9cm", "042"),
        ("unknown", "4019"),
    ]
    assert "4 diagnoses are in a code system that cannot be mapped" in str(found.tally)
    assert (found.tally.skips, found.tally.counts["duplicates"]) == ({"a rule-out diagnosis": 1}, 1)
    assert "there is no DEATH, and so there are no deaths" in found.remarks


def test_a_vocabulary_that_was_saved_again_with_quotes(tmp_path):
    write(tmp_path, "CONCEPT.csv", '"concept_id"\t"vocabulary_id"\t"concept_code"\n"1"\t"ICD9CM"\t"042"')
    write(
        tmp_path,
        "CONDITION_OCCURRENCE.csv",
        "person_id,condition_start_date,condition_concept_id\n7,20240102,1.0",
    )
    assert cells(sample(tmp_path, "events", "omop"), "code_system", "code") == [("icd9cm", "042")]


def test_visits_by_their_concept_and_its_descendants(tmp_path):
    visits = [f"{concept},2024-01-02,{concept}" for concept in (9201, 9203, 262, 9202, 555, 42898160)]
    write(
        tmp_path, "VISIT_OCCURRENCE.csv", "\n".join(["person_id,visit_start_date,visit_concept_id", *visits])
    )
    write(
        tmp_path, "CONCEPT_ANCESTOR.csv", "ancestor_concept_id\tdescendant_concept_id\n9201\t555\n1\t9202\n"
    )
    found = sample(tmp_path, "events", "omop")
    assert cells(found, "kind", "patient_id") == [
        *(("admission", concept) for concept in ("262", "555", "9201")),
        *(("er_visit", concept) for concept in ("262", "9203")),
    ]
    assert found.tally.skips == {"another kind of visit": 2}
    chosen = sample(tmp_path, "events", "omop", admissions=[42898160], er_visits=[9203])
    assert cells(chosen, "kind", "patient_id") == [("admission", "42898160"), ("er_visit", "9203")]


def test_without_an_admission_the_commonest_visits_are_listed(tmp_path):
    concepts = [9202] * 3 + [2000000001] * 2 + ["Jane Doe"] * 9 + [*range(1, 9)]
    visits = [{"person_id": 7, "visit_start_date": "2024-01-02", "visit_concept_id": c} for c in concepts]
    write(tmp_path, "VISIT_OCCURRENCE.csv", visits)
    tally = sample(tmp_path, "events", "omop").tally
    assert "2 visits are coded 2000000001" in str(tally)
    assert ("`admissions`" in str(tally), "Jane" in str(tally), len(tally.remarks)) == (True, False, 5)
    assert not sample(tmp_path, "events", "omop", admissions=[2000000001]).tally.remarks


def test_each_stay_that_has_ended_has_a_discharge(tmp_path):
    lines = [
        "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_end_date,visit_end_datetime,"
        "visit_type_concept_id,discharge_to_concept_id",
        "1,1,9201,2024-01-02,2024-01-05,2024-01-05 15:00,,",
        "2,2,262,2024-01-02,2024-01-05,,,",
        "3,3,9201,2024-01-02,2024-01-01,,,",
        "4,4,9203,2024-01-02,2024-01-02,,,",
        "5,5,9201,2024-01-02,2024-01-05,,32220,",
        "6,6,9201,2024-01-02,2024-01-05,,,32220",
        *(f"7,7,9201,2024-01-02,{never},,," for never in ("", "9999-12-31", "2099-12-31")),
    ]
    write(tmp_path, "VISIT_OCCURRENCE.csv", "\n".join(lines))
    conditions = "person_id,condition_start_date,condition_concept_id,visit_occurrence_id\n1,20240102,4,1.0"
    write(tmp_path, "CONDITION_OCCURRENCE.csv", conditions)
    found = sample(tmp_path, "events", "omop")
    assert cells(found, "kind", "encounter_id", "event_time", kinds="discharge diagnosis") == [
        ("diagnosis", "1", "01-02 23:59"),
        ("discharge", "1", "01-05 15:00"),
        ("discharge", "2", "01-05 23:59"),
        ("discharge", "3", "01-02 23:59"),
    ]
    assert (cells(found, "encounter_id", kinds="admission"), found.tally.reasons) == (list("123567"), {})


def test_births_sexes_and_deaths(tmp_path):
    lines = [
        "person_id,gender_concept_id,gender_source_value,year_of_birth,month_of_birth,day_of_birth,birth_datetime",
        "1,8507,F,1950,3,4,1950-03-05 08:00",
        "2,8532.0,,1950.0,3.0,4.0,",
        "3,0,Female,1950,,,1900-01-01",
        "4,8551,U,0,,,",
    ]
    write(tmp_path, "PERSON.csv", "\n".join(lines))
    write(tmp_path, "DEATH.csv", "person_id,death_date\n1,2024-01-02\n2,\n3,9999-12-31")
    found = sample(tmp_path, "events", "omop")
    assert cells(found, "kind", "patient_id", "event_time", "code", clock="%F") == [
        ("birth", "1", "1950-03-05", None),
        ("birth", "2", "1950-03-04", None),
        ("birth", "3", "1950-01-01", None),
        ("death", "1", "2024-01-02", None),
        ("death", "2", None, None),
        ("death", "3", None, None),
        ("sex", "1", None, "male"),
        ("sex", "2", None, "female"),
        ("sex", "3", None, "female"),
    ]
    assert (found.tally.skips, found.tally.reasons) == ({"no code": 1, "no time": 1}, {})


CONCEPT = """concept_id,concept_name,domain_id,vocabulary_id,concept_code
1,warfarin 5 MG Oral Tablet,Drug,RxNorm,855332
2,Coumadin 5mg,Drug,NDC,00056017270
3,Appendectomy,Procedure,SNOMED,80146002
4,Potassium,Measurement,LOINC,2823-3
5,Positive,Meas Value,LOINC,LA6576-8
2000000001,House mixture,Drug,Local,HM
"""


def test_drugs_and_procedures(tmp_path):
    write(tmp_path, "CONCEPT.csv", CONCEPT)
    header = "person_id,drug_exposure_start_date,drug_concept_id,drug_source_concept_id,drug_source_value\n"
    drugs = ["1,2,x", "0,2000000001,", "9,0,0056", "0,0,aspirin", "0,0,"]
    lines = [*(f"7,2024-01-02,{drug}" for drug in drugs), "7,,1,2,", "7,soon,1,2,"]
    write(tmp_path, "DRUG_EXPOSURE.csv", header + "\n".join(lines))
    procedures = "person_id,procedure_date,procedure_concept_id,visit_occurrence_id\n7,2024-01-02,3,11"
    write(tmp_path, "PROCEDURE_OCCURRENCE.csv", procedures)
    found = sample(tmp_path, "events", "omop")
    assert cells(found, "kind", "code_system", "code", "value_text", "encounter_id") == [
        ("drug", "Local", "HM", "House mixture", None),
        ("drug", "OMOP", "9", None, None),
        ("drug", "RxNorm", "855332", "warfarin 5 MG Oral Tablet", None),
        ("drug", "unknown", "aspirin", "aspirin", None),
        ("procedure", "SNOMED", "80146002", None, "11"),
    ]
    assert found.tally.skips == {"no code": 1, "no time": 1}
    assert found.tally.reasons == {"unreadable drug_exposure_start_date": 1}
    assert not [remark for remark in found.remarks if "MEASUREMENT" in remark or "PERSON" in remark]


@pytest.mark.parametrize("name", ["MEASUREMENT.csv", "measurement.parquet"])
def test_measurements_are_flagged_by_their_range(tmp_path, name):
    write(tmp_path, "CONCEPT.csv", CONCEPT)
    results = [(6.1, 0, 3.5, 5), (3.1, 0, 3.5, None), (5, 0, 3.5, 5), (4, 0, 0, 0), (None, 5, 3.5, 5)]
    names = ("value_as_number", "value_as_concept_id", "range_low", "range_high")
    rows = [
        {"person_id": number, "measurement_date": "2024-01-02", "measurement_concept_id": 4}
        | dict(zip(names, result, strict=True))
        for number, result in enumerate(results)
    ]
    write(tmp_path, name, rows)
    found = sample(tmp_path, "events", "omop")
    assert set(cells(found, "kind", "code_system", "code")) == {("lab", "LOINC", "2823-3")}
    assert cells(found, "patient_id", "value", "value_text", "flag") == [
        ("0", 6.1, None, "high"),
        ("1", 3.1, None, "low"),
        ("2", 5.0, None, None),
        ("3", 4.0, None, None),
        ("4", None, "Positive", None),
    ]


@pytest.mark.parametrize("directions", [["Maps to"], ["Mapped from"], ["Maps to", "Mapped from"]])
def test_snomed_takes_the_category_that_most_of_its_icd_codes_have(tmp_path, directions):
    hypertension, kidney, diabetes, tied, withdrawn = standard = range(1, 6)
    targets = {
        "I10": [hypertension],
        "401.9": [hypertension],
        "401.0": [hypertension],  # of another category
        **{code: [hypertension, kidney] for code in ("I12.0", "I12.9", "I13.0", "I13.2")},
        "250.00": [diabetes],
        "E78.5": [tied],
        "E03.9": [tied],
        "I48.91": [withdrawn],
    }
    concepts = [f"{number}\tCondition\tSNOMED\tS{number}" for number in standard]
    links = ["100\t2\tIs a\t"]
    for number, (code, concept_ids) in enumerate(targets.items(), 100):
        concepts.append(f"{number}\tCondition\t{'ICD9CM' if code[0].isdigit() else 'ICD10CM'}\t{code}")
        for target, direction in product(concept_ids, directions):
            first, second = (number, target) if direction == "Maps to" else (target, number)
            links.append(f"{first}\t{second}\t{direction}\t{'D' * (target == withdrawn)}")
    write(
        tmp_path, "CONCEPT.csv", "\n".join(["concept_id\tdomain_id\tvocabulary_id\tconcept_code", *concepts])
    )
    header = "concept_id_1\tconcept_id_2\trelationship_id\tinvalid_reason"
    write(tmp_path, "CONCEPT_RELATIONSHIP.csv", "\n".join([header, *links]))
    header = "person_id,condition_start_date,condition_concept_id,condition_source_concept_id"
    lines = [*(f"{number},20240102,{number},{number}" for number in standard), "6,20240102,1,104"]
    write(tmp_path, "CONDITION_OCCURRENCE.csv", "\n".join([header, *lines]))
    assert cells(sample(tmp_path, "events", "omop"), "patient_id", "code_system", "code") == [
        ("1", "icd10cm", "I10"),
        ("2", "SNOMED", "S2"),
        ("3", "icd9cm", "250.00"),
        ("4", "SNOMED", "S4"),
        ("5", "SNOMED", "S5"),
        ("6", "icd10cm", "I12.9"),
    ]
