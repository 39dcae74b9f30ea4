import gzip
import io
import pickle

import pytest
from pydantic import TypeAdapter

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.lexicons import builtin, load
from noterep.text.settings import LexiconSetting

MRCONSO = [  # CUI, LAT, TS, SAB, STR, SUPPRESS
    ("C0000002", "ENG", "P", "MSH", "Cold", "N"),
    ("C0000001", "ENG", "S", "MSH", "cold", "N"),
    ("C0000001", "ENG", "P", "NCI", '"Frostbite', "N"),
    ("C0000001", "ENG", "S", "NCI", "chilblain", "N"),
    ("C0000002", "FRE", "P", "MSHFRE", "rhume", "N"),
    ("C0000002", "ENG", "S", "MSH", "coryza", "O"),
    ("C0000003", "ENG", "P", "MSH", "In", "N"),
    ("C0000003", "ENG", "P", "MSH", "Indium", "N"),
]
CONCEPT = """concept_id|concept_name|domain_id|vocabulary_id|standard_concept|invalid_reason
1|Fever|Condition|ICD10CM||
20|Fever|Condition|SNOMED|S|
3|Ague|Condition|SNOMED||U
4|day|Unit|UCUM|S|
5|"Big toe 5" long|Condition|SNOMED|S|\r
6|None|Observation|LOINC|S|
7|Warfarin|Drug|RxNorm|S|
"""
SYNONYM = """concept_id|concept_synonym_name|language_concept_id
20|Pyrexia|4180186
20|Fiebre|4182511
3|Quartan|4180186
"""
OBO = r"""format-version: 1.4

[Term]
id: X:1 ! a comment
name: heart attack {source="x"} ! a comment
synonym: "the \"big\" one!" EXACT [X:2]
synonym: "chest trouble" RELATED []
synonym: "heart thing" []
exact_synonym: "cardiac\Winfarct" []

[Typedef]
id: part_of
name: part of

[Term]
id: X:2
name: dropsy
is_obsolete: true

[Term]
name: gout\, acute
id: X:3
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache" / "lexicons"


def concepts(annotator, text):
    return [mention.concept_id for mention in annotator.annotate(text)]


def configured(value):
    return Annotator.from_config(TypeAdapter(LexiconSetting).validate_python(value), None)


@pytest.fixture
def umls(tmp_path):
    rows = [
        f"{c}|{lat}|{ts}|L|PF|S|Y|A||||{sab}|PT|1|{term}|0|{off}||\n"
        for c, lat, ts, sab, term, off in MRCONSO
    ]
    (tmp_path / "MRCONSO.RRF").write_text("".join(rows))
    types = (
        "C0000001|T037|B|Injury or Poisoning|A||\nC0000001|T047|B|Disease|A||\nC0000002|T047|B|Disease|A||\n"
    )
    (tmp_path / "MRSTY.RRF.gz").write_bytes(gzip.compress(types.encode()))
    return tmp_path


def test_umls(umls):
    text = "cold, chilblain, rhume, coryza, in indium"
    assert concepts(Annotator.from_file(umls / "MRCONSO.RRF"), text) == ["C0000002", "C0000001", "C0000003"]
    for types in ["T037"], ["injury or poisoning"]:
        assert (
            concepts(Annotator.from_file(umls, format="umls", semantic_types=types), text) == ["C0000001"] * 2
        )
    assert concepts(Annotator.from_file(umls, format="umls", vocabularies=["NCI"]), text) == ["C0000001"]


def test_umls_mistakes_are_named(umls):
    with pytest.raises(InputError, match="semantic_types: no usable row has T999"):
        Annotator.from_file(umls, format="umls", semantic_types=["T047", "T999"])
    with pytest.raises(InputError, match="not what its name says"):
        Annotator.from_file(umls / "MRSTY.RRF.gz", format="umls")
    (umls / "MRSTY.RRF.gz").unlink()
    with pytest.raises(InputError, match="needs MRSTY"):
        Annotator.from_file(umls, format="umls", semantic_types=["T047"])


def test_omop_as_athena_ships_it(tmp_path):
    (tmp_path / "CONCEPT.csv").write_text(CONCEPT.replace("|", "\t"))
    (tmp_path / "CONCEPT_SYNONYM.csv").write_text(SYNONYM.replace("|", "\t"))
    text = 'fever, pyrexia, fiebre, ague, quartan, day, "big toe 5" long, none, warfarin'
    for path in tmp_path, tmp_path / "CONCEPT.csv":
        assert concepts(Annotator.from_file(path, format="omop"), text) == ["20", "20", "5", "6", "7"]
    assert concepts(Annotator.from_file(tmp_path, format="omop", domains=["drug", "Unit"]), text) == [
        "4",
        "7",
    ]
    assert concepts(Annotator.from_file(tmp_path, format="omop", vocabularies=["ICD10CM"]), text) == ["1"]
    assert concepts(Annotator.from_file(tmp_path, format="omop", stop=[20, "None"]), text) == ["1", "5", "7"]


def test_obo(tmp_path):
    (tmp_path / "x.obo").write_text(OBO)
    text = 'heart attack; the "big" one!; cardiac infarct; chest trouble; heart thing; part of; dropsy; gout, acute'
    assert concepts(Annotator.from_file(tmp_path / "x.obo"), text) == ["X:1", "X:1", "X:1", "X:3"]


def test_real_omop_and_obo_files(data):
    assert concepts(Annotator.from_file(data / "omop", format="omop"), "viral sinusitis") == ["40481087"]
    ontology = Annotator.from_file(data / "obo/DO_cancer_slim.obo.gz")
    assert concepts(ontology, "Adult T-cell leukemia") == ["DOID:0050523"]


def test_several_lexicons_with_groups_and_stop_lists(tmp_path):
    first, second, stop = tmp_path / "a.csv", tmp_path / "b.tsv", tmp_path / "stop.txt"
    first.write_text("concept_id,term,group\n10,fever,Sign\n9,fever,sign\n042,hiv,sign\n7,lead,metal\n")
    second.write_text("code\tterm\n1\tfever\n2\tlead\n3\tWell-being\n4\tgout\n")
    stop.write_text("\ufeffwell being\r\n\r\n4\r\n")
    annotator = configured(
        [
            {"path": first, "groups": ["sign"]},
            {"path": second, "columns": {"concept_id": "code"}, "stop_file": stop},
        ]
    )
    assert concepts(annotator, "fever, HIV, lead, well-being, gout") == ["9", "042", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semantic_types": ["T047"]}, "needs format: umls"),
        ({"groups": ["drugs"]}, "no usable row has drugs"),
        ({"stop": ["Fever"]}, "leaves no terms"),
        ({"format": "obo"}, "Is it an OBO file"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"stop_file": "absent.txt"}, "no such file"),
    ],
)
def test_mistakes_are_named(tmp_path, options, message):
    (tmp_path / "a.csv").write_text("concept_id,term,group\n1,fever,sign\n")
    with pytest.raises(InputError, match=message):
        Annotator.from_file(tmp_path / "a.csv", **options)


def test_a_large_lexicon_is_compiled_once_for_each_content(tmp_path, cache, monkeypatch):
    path = tmp_path / "a.csv"
    path.write_text("concept_id,term\n" + "".join(f"C{i},term{i}\n" for i in range(60_000)))
    first = Annotator.from_file(path)
    with monkeypatch.context() as patch:
        patch.delattr(load, "compile_lexicon")
        assert Annotator.from_file(path) == first
    next(cache.iterdir()).write_bytes(b"damaged")
    assert Annotator.from_file(path) == first
    path.write_text(path.read_text().replace("C7,", "D7,"))
    assert concepts(Annotator.from_file(path), "term7") == ["D7"]


def test_the_builtin_lexicon():
    annotator = Annotator.default()
    text = "HTN, CAD, CHF, a-fib on Coumadin and Lasix; chest pain, haematuria, diabetes."
    assert concepts(annotator, text) == [
        "disorder/hypertension",
        "disorder/coronary_artery_disease",
        "disorder/heart_failure",
        "disorder/atrial_fibrillation",
        "drug/warfarin",
        "drug/furosemide",
        "disorder/chest_pain",
        "disorder/hematuria",
        "disorder/diabetes_mellitus",
    ]
    assert concepts(annotator, "PE: all combined, add a pad; Mr. Armour's retina and thyroid gland") == []


def test_a_dictionary_that_holds_code_is_refused():
    with pytest.raises(InputError, match="holds code"):
        builtin._PlainData(io.BytesIO(pickle.dumps(print))).load()
