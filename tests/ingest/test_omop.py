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
