"""Finding a concept's mentions, and seeing what an edit of the lexicon changes."""

import pandas as pd
import pytest
import yaml

from noterep import Annotator, InputError
from noterep.warehouse.reader import Warehouse
from tests.hospital import Site

LEXICON = """concept_id,term,group,parent,code
bleed,bleeding,disorder,,
gib,GI bleed,disorder,bleed,ICD10CM:K92.2
mel,melena,disorder,gib,
af,atrial fibrillation,disorder,,
af,AF,disorder,,
warf,warfarin,drug,anticoagulant,
"""
NOTES = """note_id,patient_id,note_time,available_time,text
n1,ann,2024-01-01 09:00,2024-01-01 09:00,"😀 Melena on warfarin. No other bleeding."
n2,bob,2024-01-02 09:00,2024-01-05 09:00,Mother had AF.
n3,bob,2024-01-03 09:00,2024-01-03 09:00,Possible GI bleed. Secret cough.
n4,cyd,2024-01-04 09:00,2024-01-04 09:00,Melena again.
n4,cyd,2024-01-04 09:00,2024-01-08 09:00,Atrial fibrillation only.
"""


def annotated(folder, sources, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    config = {"sources": {name: {"path": f"{name}.csv"} for name in sources}, "tracking": {"enabled": False}}
    lexicon = {"lexicon": {"path": "lexicon.csv"}} if "lexicon" in files else {}
    (folder / "config.yaml").write_text(yaml.safe_dump(config | lexicon))
    site = Site(folder)
    site.cohort = None
    site.do("ingest")
    site.do("annotate")
    return site


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    return annotated(tmp_path_factory.mktemp("ward"), ["notes"], notes=NOTES, lexicon=LEXICON)


def found(site, *what, **options):
    return [f"{row.note_id} {row.concept_id}" for row in site.store.find(*what, **options).itertuples()]


def test_a_term_finds_its_descendants_in_current_notes(ward):
    rows = ward.store.find("Bleeding")
    assert rows[["patient_id", "note_id", "concept_id", "negated", "uncertain"]].values.tolist() == [
        ["ann", "n1", "mel", False, False],
        ["ann", "n1", "bleed", True, False],
        ["bob", "n3", "gib", False, True],
    ]
    assert rows["snippet"][0] == "😀 Melena on warfarin. No other bleeding."
    assert rows["note_time"][2] == pd.Timestamp("2024-01-03 09:00")
    assert set(ward.store.table("mentions").columns) - set(rows.columns) == {"available_time", "cue"}


@pytest.mark.parametrize(
    ("what", "options", "expected"),
    [
        ("bleed", {"descendants": False}, ["n1 bleed"]),
        ("icd10cm:k92.2", {}, ["n1 mel", "n3 gib"]),
        (["anticoagulant", "AF"], {"family": False}, ["n1 warf", "n4 af"]),
        ("bleeding", {"negated": False, "uncertain": [True, False]}, ["n1 mel", "n3 gib"]),
        ("bleeding", {"patient_ids": "bob"}, ["n3 gib"]),
        ("bleeding", {"patient_ids": []}, []),
        (["melena", "af"], {"as_of": "2024-01-04 09:00"}, ["n1 mel", "n4 mel"]),
        (["melena", "af"], {"as_of": "2024-01-08 09:00"}, ["n1 mel", "n2 af", "n4 af"]),
    ],
)
def test_filters(ward, what, options, expected):
    assert found(ward, what, **options) == expected


def test_a_limit_and_the_text_of_a_past_version(ward):
    assert len(some := found(ward, "bleeding", limit=2)) == 2 and set(some) < set(found(ward, "bleeding"))
    assert ward.store.find("melena", as_of="2024-01-05")["snippet"][1] == "Melena again."
    assert "snippet" not in ward.store.find("melena", snippets=False)


@pytest.mark.parametrize(
    ("what", "options", "message"),
    [
        ("atrial fibrilation", {}, "Near to it: atrial fibrillation"),
        (["melena", "severe melena"], {}, r"number 2 of the list\). Near to it: melena"),
        ("atrail", {}, "Near to it: atrial fibrillation"),
        ("", {}, "no such term"),
        (None, {}, "Give a term"),
        ("melena", {"negatd": True}, "no flag negatd"),
        ("melena", {"negated": "no"}, "type bool"),
        ("melena", {"as_of": "soon"}, "with a time"),
        ("melena", {"limit": -1}, "whole number"),
    ],
)
def test_mistakes_are_named(ward, what, options, message):
    with pytest.raises(InputError, match=message):
        ward.store.find(what, **options)


def test_a_new_hierarchy_costs_no_annotation_and_erased_patients_are_gone(ward, tmp_path, capsys):
    site = ward.copy_to(tmp_path / "site")
    written = Warehouse(str(site.warehouse)).state.last_written("mentions")
    (site.folder / "lexicon.csv").write_text(LEXICON.replace("disorder,gib,", "disorder,,"))
    site.do("diff")
    assert "1 with other parents.\nThe terms and cues are the warehouse's own" in capsys.readouterr().out
    site.do("annotate")
    assert Warehouse(str(site.warehouse)).state.last_written("mentions") == written
    assert found(site, "bleeding") == ["n1 bleed", "n3 gib"]
    assert list(site.store.concepts().set_index("concept_id")["parents"]["mel"]) == []
    (site.folder / "gone.txt").write_text("bob\n")
    site.do("erase", "--patients", site.folder / "gone.txt")
    assert found(site, "bleeding") == found(site, "bleeding", as_of="2024-02-01") == ["n1 bleed"]


def test_notes_that_came_annotated_are_found_by_id(tmp_path):
    mentions = "note_id,patient_id,note_time,concept_id,negated\nn1,ann,2024-01-01,C0015967,true\n"
    site = annotated(tmp_path, ["mentions"], mentions=mentions)
    rows = site.store.find("C0015967", negated=True)
    assert list(rows["note_id"]) == ["n1"] and rows["snippet"].isna().all()
    with pytest.raises(InputError, match="Near to it: C0015967"):
        site.store.find("C0015968")


def test_an_edit_is_shown_before_it_is_stored(ward, tmp_path, capsys):
    edited = LEXICON.replace("af,AF,disorder,,", "co,cough,,,").replace("mel,melena", "gib,melena")
    (path := tmp_path / "edited.csv").write_text(edited)
    rows = ward.store.diff(Annotator.from_file(path)).fillna("")
    assert rows[["note_id", "change", "before", "after", "words"]].values.tolist() == [
        ["n1", "changed", "mel", "gib", "Melena"],
        ["n2", "lost", rows["before"][1], "", "AF"],
        ["n3", "gained", "", "co", "cough"],
    ]
    assert rows["before"][1].startswith("af +family") and rows["snippet"][2].endswith("Secret cough.")
    assert ward.store.diff(Annotator.from_file(ward.folder / "lexicon.csv"), notes=1).empty

    files = ward.files()
    ward.do("diff", lexicon__path=path, context__pseudo="[possible]")
    shown = " ".join(capsys.readouterr().out.split())
    assert "1 added, 1 removed" in shown and "Of 4 notes of 3 patients, 3 would" in shown
    assert "gained 1 1 co " in shown and "lost 1 1 af " in shown
    assert "1 1 mel -> gib" in shown and "1 1 gib +uncertain -> gib" in shown
    assert "Secret" not in shown and "bob" not in shown and ward.files() == files
