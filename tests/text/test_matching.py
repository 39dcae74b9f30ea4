import random
import re

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text.annotator import Annotator
from noterep.text.mentions import MENTION, Mention, distinct_tokens


def found(terms, text):
    return [text[m.start : m.end] for m in Annotator(dict.fromkeys(terms, "C")).annotate(text)]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["pain", "chest pain", "chest"], "Chest pain, painful chest", ["Chest pain", "chest"]),
        (["chest pain"], "chest  \r\n pain, chest\u00a0pain", ["chest  \r\n pain", "chest\u00a0pain"]),
        (["chest pain"], "chest\n\npain, chest. Pain, chest\n- pain, chest\nPain: 0", []),
        (
            ["Ménière disease"],
            "MENIERE DISEASE, Me\u0301nie\u0300re\u2019s disease",
            ["MENIERE DISEASE", "Me\u0301nie\u0300re\u2019s disease"],
        ),
        (["strasse", "fibrosis", "oedema"], "Straße ﬁbrosis œdema", ["Straße", "ﬁbrosis", "œdema"]),
        (
            ["non-small cell"],
            "non small-cell, nonsmall cell, non\u2011small cell",
            ["non small-cell", "nonsmall cell", "non\u2011small cell"],
        ),
        (
            ["hypertension"],
            "hyper-\ntension, hyper\u00adtension, hyper tension",
            ["hyper-\ntension", "hyper\u00adtension"],
        ),
        (["postoperative pain"], "post-operative pain", ["post-operative pain"]),
        (["A-T", "type 1"], "at home, type 1.5, type 12, type 1.", ["type 1"]),
        (
            ["oxygen therapy (< 40%)"],
            "oxygen therapy (<40%), oxygen therapy (> 40%)",
            ["oxygen therapy (<40%)"],
        ),
        (["parkinson"], "[**Last Name Parkinson 12**] **NAME[Parkinson] **Parkinson**", ["Parkinson"]),
        (["ALL", "MS", "COPD"], "all ALL. ms, Ms, MS; copd", ["ALL", "MS", "copd"]),
        (["ALL", "MI", "PAIN"], "ALL LABS FINE AFTER MI\nALL: none, pain", ["MI", "pain"]),
        (["язвы", "発熱"], "ЯЗВЫ 発熱あり", ["ЯЗВЫ", "発熱"]),
    ],
)
def test_matches(terms, text, expected):
    assert found(terms, text) == expected


def test_offsets_are_code_points():
    annotator = Annotator({"melena": "M"})
    assert annotator.annotate("🙂 melena today") == [Mention("M", 2, 8)]
    assert annotator.annotate("\ud83d [**é**] melena") == [Mention("M", 10, 16)]


def test_capitals_choose_between_an_acronym_and_its_word():
    mentions = Annotator({"COLD": "copd", "cold": "coryza"}).annotate("COLD, Cold")
    assert [mention.concept_id for mention in mentions] == ["copd", "coryza"]


def naive(terms, text):
    words = [(word[0].lower(), word.start(), word.end()) for word in re.finditer(r"\w+|[^\w\s]", text)]
    mentions, first = [], 0
    while first < len(words):
        stops = range(min(first + 4, len(words)), first, -1)
        stop = next((s for s in stops if " ".join(word for word, *_ in words[first:s]) in terms), None)
        if stop:
            term = " ".join(word for word, *_ in words[first:stop])
            mentions.append((terms[term], words[first][1], words[stop - 1][2]))
        first = stop or first + 1
    return mentions


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_naive_matcher(seed):
    generator = random.Random(seed)
    words = ["".join(generator.choices("abcж1", k=generator.randint(1, 4))) for _ in range(10 * 4**seed)]
    phrases = [generator.choices(words[:9] + words + ["/"], k=generator.randint(1, 4)) for _ in words * 3]
    terms = {" ".join(phrase): f"C{i}" for i, phrase in enumerate(phrases) if set(phrase) != {"/"}}
    pieces = [*words, *terms, "🙂", ",", *(term.upper() for term in terms)]
    texts = [" ".join(generator.choices(pieces, k=generator.randrange(300))) for _ in range(30)]
    batch = Annotator(terms).annotate_batch(pa.array(texts)).to_pylist()
    assert [[(m["concept_id"], m["start"], m["end"]) for m in note] for note in batch] == [
        naive(terms, text) for text in texts
    ]


def test_batches_of_any_shape():
    annotator = Annotator({"fever": "F"})
    long = "No fever. " * 120_000  # several chunks
    texts = pa.chunked_array([pa.array(["skipped fever", None, "", long, "fever"])[1:], [], ["x", "fever"]])
    mentions = annotator.annotate_batch(texts)
    assert mentions.type == pa.list_(MENTION)
    assert mentions.value_lengths().to_pylist() == [0, 0, 120_000, 1, 0, 1]
    assert mentions[2][-1].as_py()["start"] == len(long) - 7
    assert annotator.annotate_batch(pa.array([], pa.string())).to_pylist() == []
    assert annotator.annotate_batch(pa.nulls(2)).to_pylist() == [[], []]


def test_a_notes_tokens_are_distinct_and_sorted_by_bytes():
    annotator = Annotator({"fever": "b", "gout": "B", "rash": "é"})
    texts = pa.array(["Rash, fever, gout. No fever. Mother may have gout. Fever.", None, "fever"])
    tokens = distinct_tokens(annotator.annotate_batch(texts)).to_pylist()
    assert tokens == [["B", "B:family:uncertain", "b", "b:negated", "é"], [], ["b"]]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "no terms"),
        ({"--": "C"}, "no terms"),
        ({"fever": "C:negated"}, "1 concept ids"),
        ({"fever": "C\x1f1", "gout": " ", "rash": None}, "3 concept ids"),
        ({"fever " * 200: "C"}, "longer than 1,000"),
    ],
)
def test_unusable_lexicons_are_refused(terms, message):
    with pytest.raises(InputError, match=message):
        Annotator(terms)


def test_the_pick_list_lexicon_of_eicu_matches_its_own_terms(data):
    annotator = Annotator.from_file(data / "eicu/lexicon.tsv")
    terms = [line.split("\t")[1] for line in (data / "eicu/lexicon.tsv").read_text().splitlines()[1:]]
    batch = annotator.annotate_batch(pa.array(terms)).to_pylist()
    assert [[(m["start"], m["end"]) for m in note] for note in batch] == [[(0, len(term))] for term in terms]
