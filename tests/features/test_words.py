"""Words as tokens: their keys and spellings, the vocabulary's limits, and erasure."""

from dataclasses import replace

import pyarrow as pa
import pytest
import yaml

from noterep import Annotator
from noterep.core.words import keys_of, unpack
from noterep.text.words import distinct_words, spell
from tests.hospital import PATIENTS, Site, assert_current, assert_same_frames, first_notes
from tests.models import clinic
from tests.naive import Row, day

WITH_WORDS = {
    "feature_sets": "{bag: {kind: bow, tokens: [concepts, words]}, both: {kind: concat, parts: "
    "[{kind: lsa, dim: 4, tokens: words}, {kind: lsa, dim: 3, tokens: [words, concepts]}]}}",
    "vocabulary__min_patients": 3,
}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Fever, FEVER and fever.", "fever and"),
        ("Walks daily. Denies swollen ankles.", "walks daily denies swollen:negated ankles:negated"),
        (
            "Ménière's, Stra\u00dfe, \ufb01brosis, O\u2019Neil, hy\u00adphen",
            "meniere strasse fibrosis oneil hyphen",
        ),
        ("MRN 4471902 on 3/4/2021: 5mg, HbA1c [**Name 12**]", "mrn on hba1c"),
        (f"боль {'x' * 31} x-ray", "боль x ray"),
        ("", ""),
    ],
)
def test_words_are_spelled_so_that_they_give_their_keys_again(text, words):
    texts = pa.array(["Something else.", text])
    (reading,) = Annotator({"fever": "C1"}).read(texts)
    _, keys = unpack(distinct_words(reading)[1:])
    tokens = list(spell(texts, keys).values())
    assert [token.replace("denies:negated", "denies") for token in tokens] == [
        f"word/{word}" for word in words.split()
    ]
    assert keys_of(pa.array(tokens, pa.string())).tolist() == keys.tolist()


def test_stored_keys_keep_their_rule():
    assert keys_of(pa.array(["word/a", "word/fever:negated"])).tolist() == [194, -4107105639726050159]


@pytest.fixture
def wordy(tmp_path, engine):
    """Three training patients are tired, two met Dr Quimby, and one is called Zanzibar in every note."""
    site = Site(tmp_path).create()
    notes = [Row(f"tired{n}", PATIENTS[n], day(14), "Looks very tired today. No cough") for n in (0, 1, 2)]
    notes += [Row(f"met{n}", PATIENTS[n], day(14), "Met Quimby.") for n in (0, 1, 9, 10)]
    notes += [Row(f"name{n}", PATIENTS[3], day(n), "Zanzibar is here.") for n in range(10, 20)]
    site.write("notes/more.csv", notes)
    site.do("run", **WITH_WORDS)
    return site


def test_a_word_needs_several_training_patients_and_goes_when_they_are_erased(wordy):
    bag = wordy.store.feature_set("bag")
    assert {"word/tired", "word/cough:negated", "cough:negated"} <= set(bag.tokens)
    assert not {"word/quimby", "word/zanzibar"} & set(bag.tokens)
    why = bag.explain(PATIENTS[1], day(15), snippets=True).set_index("token")
    assert why.loc["word/tired", ["note_ids", "name", "snippet"]].tolist() == [
        ["tired1"],
        'the word "tired"',
        "Looks very tired today. No cough",
    ]
    assert why.loc["word/cough:negated", "snippet"].endswith("No cough")

    wordy.do("refresh", "--as-of", day(30).isoformat(), **WITH_WORDS)
    (wordy.folder / "erase.txt").write_text(PATIENTS[0])
    wordy.do("erase", "--patients", wordy.folder / "erase.txt", **WITH_WORDS)
    after = wordy.store.feature_set("bag")
    assert {old for old, new in zip(bag.tokens, after.tokens, strict=True) if old != new} == {
        f"word/{word}" for word in ("looks", "very", "tired", "today")
    }
    assert not wordy.files_with("word/tired", f"'{PATIENTS[0]}'")
    wordy.do("refresh", "--as-of", day(30).isoformat(), **WITH_WORDS)
    assert_current(wordy.store, "bag", "both")


def test_words_are_stored_only_while_a_version_reads_them(site):
    assert not (site.warehouse / "note_words").exists()
    mentions, before = len(site.store.table("mentions")), site.glove().features()
    with_words = {"feature_sets__words": "{kind: glove, dim: 8, tokens: [words]}"}
    site.do("run", **with_words)
    assert len(site.store.table("mentions")) == mentions
    assert_same_frames(site.glove().features(), before)
    tokens, counts = (words := site.store.feature_set("words")).cooccurrence()
    assert counts.shape[0] == len(tokens) and all(token.startswith("word/") for token in tokens)

    first = first_notes()[0]
    site.write("notes/edit.csv", [Row(first.note_id, first.patient_id, first.note_time, "No cough")])
    past = words.features()
    site.do("run", **with_words)
    assert_same_frames(words.features(), past)
    site.do("undo", 3, **with_words)
    assert len(site.delta_tables()["note_words"]) >= len(first_notes())
    assert_same_frames(words.features(), past)
    site.do("drop", "words")
    assert not site.delta_tables()["note_words"]


def test_tokens_that_a_site_lacks_are_left_out(site, capsys):
    site.do("run", feature_sets="{all: {kind: bow, tokens: [concepts, words, codes]}}")
    assert "all: codes are left out, since the warehouse has no diagnosis" in capsys.readouterr().err
    assert site.store.feature_set("all").info.tokens == ("concepts", "words")
    site.do("run", feature_sets="{codes: {kind: bow, tokens: [codes]}}", expect=2)
    assert "has nothing to read" in capsys.readouterr().err


def test_a_warehouse_that_had_only_glove_by_default_goes_on_until_run_adds_recommended(site, tmp_path):
    config = site.folder / "config.yaml"
    settings = yaml.safe_load(config.read_text())
    config.write_text(yaml.safe_dump({key: settings[key] for key in settings.keys() - {"feature_sets"}}))
    site.do("featurize")
    site.do("export", "--out", tmp_path / "out")
    assert site.store.feature_sets == ["glove"]
    site.do("run")
    assert "word/fever" in site.store.feature_set("recommended").tokens


def test_reasons_name_and_quote_words_unless_they_only_repeat_a_concept(tmp_path):
    notes, events = clinic.records()
    notes = [replace(note, text=note.text + " Homeless." * ("sepsis" in note.text)) for note in notes]
    sets = {"all": {"kind": "lsa", "dim": 8, "tokens": ["concepts", "words"]}}
    site = clinic.create(tmp_path, notes, events, feature_sets=sets)
    site.do("run")
    site.do("train")
    clinic.night(site, 300)
    reasons = {each["reason"]: each for each in site.store.model("back").scores(snippets=True)["reasons"][0]}
    assert "sepsis" in reasons and 'the word "sepsis"' not in reasons
    assert reasons['the word "homeless"']["snippet"].endswith("No cough. Homeless.")


def test_the_default_config_goes_on_where_recommended_has_nothing_to_learn(tmp_path, capsys):
    site = Site(tmp_path)
    site.write("notes.csv", [Row(f"n{n}", f"p{n}", day(1), "Fever and cough.") for n in range(90)])
    (tmp_path / "config.yaml").write_text("{sources: {notes: {path: notes.csv}}, tracking: {enabled: false}}")
    site.do("run")
    assert "recommended: passed over. LSA has nothing to learn" in capsys.readouterr().err
    assert site.store.feature_sets == ["glove"]
    site.do("run", feature_sets="{recommended: {kind: lsa}}", expect=2)


def test_an_encoder_beside_words_does_not_make_erasure_strike_common_ones(tmp_path):
    site = Site(tmp_path).create()
    site.write("own.csv", [{"note_id": note.note_id, "vector": "1 2"} for note in first_notes()])
    parts = "[{kind: encoder, vectors: {path: own.csv}}, {kind: lsa, dim: 3, tokens: [words, codes]}]"
    both = {"feature_sets": f"{{both: {{kind: concat, parts: {parts}}}}}", "vocabulary__min_patients": 2}
    site.write("events.csv", [{"patient_id": PATIENTS[1], "event_time": day(9), "kind": "drug", "code": "x"}])
    site.do("run", **both)
    before = site.store.feature_set("both").tokens
    (tmp_path / "erase.txt").write_text(PATIENTS[0])
    site.do("erase", "--patients", tmp_path / "erase.txt", **both)
    assert site.store.feature_set("both").tokens == before
