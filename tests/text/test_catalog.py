"""Names, groups, parents and codes, from each format of lexicon."""

import pickle

import pytest

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.lexicon import Lexicon

TABLE = """concept_id,term,group,name,parent,code
W,coumadin, Medication ,Warfarin,VKA,RXNORM:11289; MESH:D014859
VKA,,,vitamin K antagonist,AC,
AC,anticoagulant,DRUGS,,,
A,ague,sign,,B|A,
B,brucellosis,,,A,
"""
MRCONSO = [  # CUI, TS, SAB, CODE, STR
    ("C1", "S", "MSH", "D1", "Coumafene"),
    ("C1", "P", "RXNORM", "11", "Warfarin"),
    ("C2", "P", "MTH", "NOCODE", "Anticoagulant"),
    ("C3", "P", "RXNORM", "33", "Coumadin"),
    ("C4", "P", "HPO", "HP:04", "Poison"),
]
MRREL = [  # CUI1, REL, CUI2, RELA, SAB, SUPPRESS
    ("C1", "PAR", "C2", "inverse_isa", "NCI", "N"),
    ("C2", "CHD", "C1", "isa", "NCI", "N"),
    ("C3", "RB", "C1", "has_tradename", "RXNORM", "N"),
    ("C4", "CHD", "C1", "", "MSH", "N"),
    ("C2", "PAR", "C3", "has_part", "NCI", "N"),
    ("C2", "PAR", "C4", "", "MSH", "O"),
    ("C2", "RO", "C4", "", "MSH", "N"),
]
OMOP = {
    "CONCEPT": """concept_id|concept_name|domain_id|vocabulary_id|standard_concept|concept_code|invalid_reason
1|warfarin|Drug|RxNorm|S|11289|
2|warfarin 5 MG|Drug|RxNorm|S|315|
3|Vitamin K antagonists|Drug|ATC|C|B01AA|
4|Coumadin|Drug|RxNorm||202|
5|Bruise|Condition|SNOMED|S|125|
""",
    "CONCEPT_ANCESTOR": """ancestor_concept_id|descendant_concept_id|min_levels_of_separation
1|1|0
1|2|1
3|1|1
3|2|2
""",
    "CONCEPT_RELATIONSHIP": """concept_id_1|concept_id_2|relationship_id|invalid_reason
4|1|Brand name of|
1|4|Has brand name|
5|1|Is a|D
""",
}


def described(annotator):
    rows = annotator.concepts().fillna("").itertuples()
    return {row.concept_id: (row.name, row.group, list(row.parents), list(row.codes)) for row in rows}


def from_text(folder, text, name="lexicon.csv"):
    (folder / name).write_text(text)
    return Annotator.from_file(folder / name)


def test_a_table_with_a_cycle_and_a_class_that_has_no_term(tmp_path):
    annotator = pickle.loads(pickle.dumps(from_text(tmp_path, TABLE)))
    lexicon = annotator.lexicon
    assert described(annotator)["W"] == ("Warfarin", "medication", ["VKA"], ["MESH:D014859", "RXNORM:11289"])
    assert described(annotator)["A"] == ("ague", "sign", ["B"], [])
    assert lexicon.concept_ids.filter(lexicon.is_drug).to_pylist() == ["W", "AC"]
    assert lexicon.descendants("AC") == ["AC", "VKA", "W"]
    assert lexicon.ancestors(["A", "absent"]) == ["A", "B"]
    assert lexicon.drug_classes("W") == ["vitamin K antagonist", "anticoagulant"]
    assert lexicon.drug_classes("absent") == lexicon.descendants([]) == []


def test_json_lists(tmp_path):
    text = '{"concept_id": "A", "term": "ague", "parent": ["B", "C"], "code": []}\n'
    assert described(from_text(tmp_path, text, "lexicon.jsonl"))["A"] == ("ague", "", ["B", "C"], [])


def test_of_the_catalog_only_what_is_a_drug_enters_the_fingerprint(tmp_path):
    first = from_text(tmp_path, TABLE).fingerprint
    edited = TABLE.replace("Warfarin,VKA,RXNORM:11289", "Other,AC,X:1").replace("sign", "symptom")
    assert from_text(tmp_path, edited).fingerprint == first
    assert from_text(tmp_path, TABLE.replace("DRUGS", "")).fingerprint != first


def test_a_lexicon_saved_without_a_catalog_has_what_its_ids_say():
    lexicon = Lexicon.from_arrays(Annotator({"asa": "drug/baby_aspirin", "fever": "C1"}).lexicon.arrays())
    assert (lexicon.names.to_pylist(), lexicon.groups.to_pylist()) == (["C1", "baby aspirin"], ["", "drug"])
    assert list(lexicon.is_drug) == [False, True] and lexicon.descendants("C1") == ["C1"]


def test_obo(tmp_path):
    text = """[Term]
id: X:1
name: melena
is_a: X:2 {source="y"} ! bleeding
xref: SNOMEDCT_US_2025_09_01:2901004 "Melena"
xref: MSH:D008551 ! a comment
xref: https://example.org/melena
"""
    assert described(from_text(tmp_path, text, "x.obo")) == {
        "X:1": ("melena", "", ["X:2"], ["MESH:D008551", "SNOMED:2901004"]),
        "X:2": ("X:2", "", [], []),
    }


@pytest.fixture
def umls(tmp_path):
    rows = [
        f"{c}|ENG|{ts}|L|PF|S|Y|A{c}{ts}||||{sab}|PT|{code}|{term}|0|N||\n"
        for c, ts, sab, code, term in MRCONSO
    ]
    (tmp_path / "MRCONSO.RRF").write_text("".join(rows))
    rows = [
        f"{one}|A|AUI|{rel}|{two}|A|AUI|{rela}|R||{sab}|{sab}|||{off}||\n"
        for one, rel, two, rela, sab, off in MRREL
    ]
    (tmp_path / "MRREL.RRF").write_text("".join(rows))
    types = "C1|T109|A|Organic Chemical|A||\nC1|T121|A|Pharmacologic Substance|A||\nC4|T131|A|Hazard|A||\n"
    (tmp_path / "MRSTY.RRF").write_text(types)
    return tmp_path / "MRCONSO.RRF"


def test_umls(umls):
    annotator = Annotator.from_file(umls)
    assert described(annotator) == {
        "C1": ("Warfarin", "drug", ["C2", "C4"], ["MESH:D1", "RXNORM:11"]),
        "C2": ("Anticoagulant", "", [], []),
        "C3": ("Coumadin", "", ["C1"], ["RXNORM:33"]),
        "C4": ("Poison", "hazard", [], ["HP:04"]),
    }
    assert annotator.lexicon.drug_classes("C3") == ["Anticoagulant", "Poison"]
    chosen = Annotator.from_file(umls, semantic_types=["T121"], hierarchy=["nci"])
    assert chosen.lexicon.drug_classes("C1") == ["Anticoagulant"]
    assert Annotator.from_file(umls, hierarchy=False).lexicon.ancestors("C1") == ["C1"]
    with pytest.raises(InputError, match="hierarchy: no usable row has ATC"):
        Annotator.from_file(umls, hierarchy=["ATC"])


def test_umls_with_mrhier_in_place_of_mrrel(umls):
    umls.with_name("MRREL.RRF").unlink()
    with pytest.raises(InputError, match="hierarchy needs MRREL"):
        Annotator.from_file(umls, hierarchy=True)
    rows = "C1|AC1S|1|AC2P|MSH||A.AC2P|D27||\nC2|AC2P|1||MSH|||D||\nC4|AC4P|1|AC2P|FMA|part_of|A|||\n"
    umls.with_name("MRHIER.RRF").write_text(rows)
    assert Annotator.from_file(umls).lexicon.descendants("C2") == ["C2", "C1"]


def test_omop_names_the_classes_that_its_filters_leave_out(tmp_path):
    for name, text in OMOP.items():
        (tmp_path / f"{name}.csv").write_text(text.replace("|", "\t"))
    annotator = Annotator.from_file(tmp_path, format="omop", vocabularies=["RxNorm", "SNOMED"])
    assert described(annotator) == {
        "1": ("warfarin", "drug", ["3"], ["RXNORM:11289"]),
        "2": ("warfarin 5 MG", "drug", ["1"], ["RXNORM:315"]),
        "3": ("Vitamin K antagonists", "drug", [], ["ATC:B01AA"]),
        "4": ("Coumadin", "drug", ["1"], ["RXNORM:202"]),
        "5": ("Bruise", "condition", [], ["SNOMED:125"]),
    }
    assert annotator.lexicon.drug_classes("2") == ["Vitamin K antagonists"]
    assert Annotator.from_file(tmp_path, format="omop", hierarchy=False).lexicon.ancestors("2") == ["2"]
