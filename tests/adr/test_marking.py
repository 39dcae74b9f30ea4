import random
from itertools import pairwise

import pytest

from noterep.adr.paragraphs import paragraphs, sentence_bounds
from noterep.config import load_config
from noterep.core.errors import InputError
from tests.adr.ward import marked

GI = "gastrointestinal bleeding"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("adr.drugs=warfarin", "give a list"),
        ("adr.drugs=[]", "adr.drugs"),
        ("adr.drugs={a: [x], b: [X]}", "under both a and b"),
        ("adr.events=[warfarin]", "under both"),
        ("adr.events=['--']", "letter or digit"),
        ("adr={drugs: [warfarin], known_reactions: {heparin: [bleeding]}}", "heparin is not a name"),
    ],
)
def test_lists_that_make_no_sense_are_refused(tmp_path, setting, message):
    (tmp_path / "config.yaml").write_text("")
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "config.yaml", [setting])


def test_the_encoder_is_a_folder_beside_the_config_or_else_a_hub_s_name(tmp_path):
    (tmp_path / "config.yaml").write_text("")
    (tmp_path / "models/bert").mkdir(parents=True)
    for name, meant in [("models/bert", str(tmp_path / "models/bert")), ("owner/bert", "owner/bert")]:
        assert load_config(tmp_path / "config.yaml", [f"adr.encoder={name}"]).adr.encoder == meant


def test_a_whole_note_has_any_drug_and_disorder_marked():
    text = "Lasix caused a rash."
    cases = marked([(text, None, None), (text, "warfarin", GI)])
    assert ["".join(case.marked((0, len(text))).split()) for case in cases] == [
        "«Lasix»causeda{rash}.",
        "Lasixcausedarash.",
    ]


def test_only_the_case_s_own_drug_and_event_are_marked():
    text = "🙂 Coumadin, Plavix, Lasix: melena, epistaxis; bleeding"
    subjects = [("warfarin", GI), ("furosemide", "epistaxis"), (None, None)]
    cases = marked([(text, *subject) for subject in subjects])
    assert ["".join(case.marked((0, len(text))).split()) for case in cases] == [
        "🙂«Coumadin»,Plavix,Lasix:{melena},epistaxis;{bleeding}",
        "🙂Coumadin,Plavix,«Lasix»:melena,{epistaxis};{bleeding}",
        "🙂«Coumadin»,«Plavix»,«Lasix»:{melena},{epistaxis};{bleeding}",
    ]
    assert cases[0].marked((4, 30)) == text[4:30]  # both names are cut


def test_sentences_end_where_a_reader_would_end_them():
    notes = [
        [
            "Seen by Dr. Lee 🙂 at 9. ",
            "INR 3.5, so we held the\nwarfarin.\n\n",
            "PLAN:\n",
            "1. Rest\n",
            "2. Fluids",
        ],
        ["   "],
        ["\n One"],
        ["Na 139 K 4.1 " * 300, "Bleeding stopped once warfarin was held."],
    ]
    texts = ["".join(sentences) for sentences in notes]
    found = [
        [text[a:b] for a, b in pairwise(bounds)]
        for text, bounds in zip(texts, sentence_bounds(texts), strict=True)
    ]
    assert found == notes


@pytest.mark.parametrize("sentences", [1, 14, 20, 21, 29, 30, 41, 44, 100, 257])
def test_a_paragraph_has_15_to_20_sentences(sentences):
    spans = paragraphs("x" * sentences, range(sentences + 1), 20, lambda span: True)
    assert all(min(15, sentences) <= end - start <= 20 for start, end in spans)
    assert {place for span in spans for place in range(*span)} == set(range(sentences))
    assert len(spans) == -(-sentences // 20)


@pytest.mark.parametrize("seed", range(30))
def test_paragraphs_fit_cover_the_note_and_keep_short_sentences_whole(seed):
    rng = random.Random(seed)
    pieces = ["Pain is better. ", "He walks far. ", "Na 139 " * 90, "x" * 700, "\n\n", " " * 300, "🙂é, "]
    text = "".join(rng.choices(pieces, [20, 20, 1, 1, 3, 1, 3], k=rng.randint(1, 150)))
    (bounds,), limit = sentence_bounds([text]), rng.choice([150, 400, 2000])
    spans = paragraphs(text, bounds, rng.choice([1, 5, 20]), lambda span: span[1] - span[0] <= limit)
    assert all(0 < end - start <= limit for start, end in spans)
    assert {place for span in spans for place in range(*span)} == set(range(len(text)))
    for first, last in pairwise(bounds):
        assert last - first > 20 or any(start <= first and last <= end for start, end in spans)
