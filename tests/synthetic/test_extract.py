import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from noterep.core.errors import InputError
from noterep.synthetic import extract
from noterep.synthetic.extract import write_extract


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(extract, "PATIENTS_PER_PART", 16)
    monkeypatch.setattr("noterep.synthetic.tables.NOTES_PER_ROW_GROUP", 100)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.parent.name != ".noterep-synth"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_counts_and_progress_describe_the_files(tmp_path):
    finished = []
    made = write_extract(tmp_path, 40, on_progress=finished.append)
    notes = pq.read_table(tmp_path / "notes").to_pandas()
    assert finished == [16, 16, 8]
    assert made.patients == notes.patient_id.nunique() == 40
    assert made.notes == notes.note_id.nunique() == len(notes)
    assert made.events == len(pq.read_table(tmp_path / "events"))
    assert made.cohort_rows == len((tmp_path / "cohort.csv").read_text().splitlines()) - 1
    assert made.concepts == len((tmp_path / "lexicon.tsv").read_text().splitlines()) - 1
    pairs = (tmp_path / "may_treat.txt").read_text().splitlines()
    assert len(pairs) >= 40
    assert all(re.fullmatch(r"S\d+:S\d+,", pair) for pair in pairs)


@pytest.mark.parametrize("annotated", [False, True])
def test_config_names_exactly_the_inputs_written(tmp_path, annotated):
    config = yaml.safe_load(write_extract(tmp_path, 1, annotated=annotated).config.read_text())
    sections = [*config["sources"].values(), config["cohort"], *([] if annotated else [config["lexicon"]])]
    written = {path.name for path in tmp_path.glob("[!.]*")}
    assert {section["path"] for section in sections} == written - {"config.yaml", "may_treat.txt"}


def test_output_depends_on_the_seed_and_not_on_the_cores(tmp_path, monkeypatch):
    for name, cores, seed in [("one", 1, 0), ("four", 4, 0), ("other", 4, 1)]:
        monkeypatch.setattr(pa, "cpu_count", lambda cores=cores: cores)
        write_extract(tmp_path / name, 60, seed=seed)
    assert contents(tmp_path / "one") == contents(tmp_path / "four")
    assert not pq.read_table(tmp_path / "one/events").equals(pq.read_table(tmp_path / "other/events"))


def test_prose_says_what_the_annotated_form_says(tmp_path):
    write_extract(tmp_path / "prose", 40)
    write_extract(tmp_path / "annotated", 40, annotated=True)
    lexicon = (tmp_path / "prose/lexicon.tsv").read_text().splitlines()[1:]
    concept_of = {term: concept for concept, term, _ in (line.split("\t") for line in lexicon)}
    terms = re.compile("|".join(rf"\b{term}\b" for term in sorted(concept_of, key=len, reverse=True)))
    cues = [
        "^(No|Denies|Patient denies|Negative for) ",
        "^(Mother|Father|Sister|Family history) ",
        "^(Possible|Suspected|Probable|Concern for) ",
    ]
    read = []
    for note in pq.read_table(tmp_path / "prose/notes").to_pylist():
        header = [note[column] for column in ("note_id", "patient_id", "note_time", "available_time")]
        for sentence in re.split(r"[.:]\s+", note["text"]):
            flags = [bool(re.match(cue, sentence)) for cue in cues]
            read += [(*header, concept_of[term], *flags) for term in terms.findall(sentence)]

    planted = [tuple(row.values()) for row in pq.read_table(tmp_path / "annotated/mentions").to_pylist()]
    assert sorted(read) == sorted(planted)
    prose, annotated = contents(tmp_path / "prose"), contents(tmp_path / "annotated")
    assert {name for name in prose.keys() & annotated.keys() if prose[name] != annotated[name]} == {
        "config.yaml"
    }


@pytest.mark.parametrize("annotated", [False, True])
def test_a_second_extract_leaves_nothing_of_the_first(tmp_path, annotated):
    write_extract(tmp_path / "reused", 40)
    write_extract(tmp_path / "reused", 10, annotated=annotated)
    write_extract(tmp_path / "fresh", 10, annotated=annotated)
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")
    assert (tmp_path / "reused/notes").exists() != annotated


def test_an_interrupted_extract_has_no_config_and_can_be_replaced(tmp_path):
    def interrupt(patients):
        raise KeyboardInterrupt

    write_extract(tmp_path / "reused", 5)
    with pytest.raises(KeyboardInterrupt):
        write_extract(tmp_path / "reused", 100, on_progress=interrupt)
    assert not (tmp_path / "reused/config.yaml").exists()
    write_extract(tmp_path / "reused", 5)
    write_extract(tmp_path / "fresh", 5)
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("earlier_extract", [False, True])
@pytest.mark.parametrize(
    "name", ["config.yaml", "cohort.csv", "lexicon.tsv", "notes/part-00000.parquet", "events/mine.csv"]
)
def test_a_users_file_in_the_way_is_refused_and_nothing_changes(tmp_path, name, earlier_extract):
    if earlier_extract:
        write_extract(tmp_path, 5)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write_extract(tmp_path, 5)
    assert contents(tmp_path) == before


def test_a_users_file_that_is_not_in_the_way_stays(tmp_path):
    write_extract(tmp_path, 5)
    mine = {"README.md": b"mine", "notes/mine.csv": b"mine", "lexicon.tsv": b"edited", "events/.keep": b""}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    write_extract(tmp_path, 5, annotated=True)
    assert mine.items() <= contents(tmp_path).items()


def test_nothing_is_written_through_a_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="holds notes"):
        write_extract(tmp_path / "out", 5)
    assert contents(tmp_path) == {}


def test_bad_arguments_are_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Cannot write"):
        write_extract(tmp_path / "file", 5)
    with pytest.raises(InputError, match="patients"):
        write_extract(tmp_path, 0)
    with pytest.raises(InputError, match="seed"):
        write_extract(tmp_path, 5, seed=-1)
    assert contents(tmp_path) == {"file": b"mine"}
