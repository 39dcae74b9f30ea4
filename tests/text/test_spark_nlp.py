"""On the real jar, which needs a Spark of its own."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import noterep
from noterep.text.mentions import Mention

pytestmark = [
    pytest.mark.slow,
    pytest.mark.spark35,
    pytest.mark.skipif(not find_spec("sparknlp"), reason="Spark NLP is installed only beside Spark 3.5"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark_nlp")
    command = [sys.executable, "-m", "tests.text.spark_nlp_job", folder]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_our_lexicon_and_rules_complete_a_pipeline_that_only_finds_chunks(results):
    first = [Mention("M", 2, 8)]
    last = [Mention("P", 14, 24, negated=True, cue="no"), Mention("G", 45, 49, family=True, cue="mother")]
    found = [[note, [Mention(*each) for each in own], tokens] for note, own, tokens in results["ner"]]
    assert found == [
        [0, first, ["M"]],
        [1, [], []],
        [2, [], []],
        [3, last, ["G:family", "P:negated"]],
    ]


def test_a_kept_copy_gives_its_assertions_and_codes_after_the_folder_is_gone(results):
    assert [row[2] for row in results["kept"]] == [
        ["MELENA:uncertain"],
        [],
        [],
        ["AGUE", "CHEST PAIN", "GOUT"],
    ]


def test_a_wrong_column_is_named(results):
    assert "set `chunks` to one of" in results["wrong"] and "found" in results["wrong"]


def test_the_commands_store_its_mentions(folder):
    mentions = noterep.open(folder / "warehouse").table("mentions")
    assert mentions[["concept_id", "start", "end", "negated"]].to_numpy().tolist() == [["M", 5, 11, True]]
