import re

import pandas as pd
import pyarrow as pa
import pytest

from noterep.adr.paragraphs import sentence_bounds
from noterep.adr.scale import CATEGORIES, naranjo_score
from noterep.adr.settings import Adr
from noterep.config import load_config
from noterep.synthetic.extract import write_extract
from noterep.synthetic.summaries import wording
from noterep.timeline.rows import hashed_split
from tests.adr.ward import marked


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summaries")
    write_extract(folder, 220, summaries=200)
    notes = pd.read_parquet(folder / "notes/summaries.parquet")
    notes["split"] = hashed_split(pa.array(notes.patient_id.tolist())).to_pylist()
    return folder, notes, pd.read_csv(folder / "answers.csv").merge(notes)


def test_the_answers_are_about_pairs_that_their_notes_name(hospital):
    _, notes, answers = hospital
    assert (len(notes), answers.note_id.nunique()) == (220, 200)
    cases = dict(list(answers.groupby(["text", "drug", "event"])))
    assert all(len({mark.signs for mark in note.marks}) == 2 for note in marked(list(cases)))
    assert 270 < len(cases) < 330
    scores = [naranjo_score(dict(zip(own.question, own.answer, strict=True))) for own in cases.values()]
    assert {score.category for score in scores} >= set(CATEGORIES[:3])


def test_evidence_is_a_sentence_whose_wording_only_its_side_of_the_split_has(hospital):
    def pattern(forms):
        forms = [re.sub(r"\{\w+\}", ".+", form.replace("[", "(?:").replace("]", ")")) for form in forms]
        return re.compile("|".join(forms))

    cited = hospital[2].dropna(subset="start")
    for row, bounds in zip(cited.itertuples(), sentence_bounds(cited.text.tolist()), strict=True):
        forms, quote = (
            wording()["evidence"][row.question][row.answer],
            row.text[int(row.start) : int(row.end)],
        )
        assert bool(pattern(forms["held_out"]).fullmatch(quote)) == (row.split == "test")
        assert bool(pattern(forms["seen"]).fullmatch(quote)) != (row.split == "test")
        assert not any(row.start < bound < row.end for bound in bounds)
        assert row.question in (5, 10) or any(term in quote.lower() for term in Adr().drug_terms[row.drug])


def test_summaries_change_no_other_note_and_go_with_the_next_extract(tmp_path):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.glob("[!.]*/*")}

    for name, options in [
        ("plain", {}),
        ("with", {"summaries": 9}),
        ("annotated", {"summaries": 9, "annotated": True}),
    ]:
        write_extract(tmp_path / name, 5, **options)
    assert contents(tmp_path / "plain").items() < contents(tmp_path / "with").items()
    assert load_config(tmp_path / "annotated/config.yaml").adr is None
    write_extract(tmp_path / "with", 5)
    assert contents(tmp_path / "with") == contents(tmp_path / "plain")
    assert not (tmp_path / "with/answers.csv").exists()
