import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.nn.bert import scoring
from noterep.nn.bert.batches import of_like_length
from noterep.nn.bert.classifier import PairClassifier
from tests.nn.bert.naive import naive_probabilities
from tests.nn.bert.tiny import WORDS, random_pairs, write_tiny_checkpoint


def test_float32_equals_a_naive_bert_in_any_batch(classifier):
    encoded = classifier.encode(*random_pairs(60, longest=500))
    expected = naive_probabilities(classifier.architecture, classifier.weights, encoded)
    together = classifier.probabilities(pa.concat_tables([encoded[:7], encoded[7:]]), "float32")
    alone = np.vstack([classifier.probabilities(encoded[row : row + 1], "float32") for row in range(60)])
    assert together.dtype == np.float32
    assert np.abs(together - expected).max() < 1e-5
    assert np.abs(alone - expected).max() < 1e-5


@pytest.mark.skipif(scoring.resolved("auto") != "bfloat16", reason="this machine has no bfloat16")
def test_bfloat16_gives_the_answers_of_float32(classifier):
    encoded = classifier.encode(*random_pairs(2000, longest=20))
    exact, default = classifier.probabilities(encoded, "float32"), classifier.probabilities(encoded)
    rough = scoring.Scorer(classifier.architecture, classifier.weights).computed_in("bfloat16", encoded)
    assert (rough.argmax(axis=1) != exact.argmax(axis=1)).any()
    assert (default.argmax(axis=1) == exact.argmax(axis=1)).all()
    assert ((default > 0.5) == (exact > 0.5)).all()
    assert 1e-4 < np.abs(default - exact).max() < scoring.SURE - 0.5


def test_float32_is_the_default_on_other_processors(monkeypatch):
    monkeypatch.setattr(scoring.tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr(scoring, "get_host_cpu_features", lambda: {"avx2": True, "avx512bf16": False})
    assert scoring.resolved("auto") == "float32"


def test_no_pairs(classifier):
    assert classifier.probabilities(classifier.encode([], [])).shape == (0, 4)


@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_each_pair_once_within_their_budget(seed):
    lengths = np.random.default_rng(seed).integers(3, 300, 200)
    batches = list(of_like_length(lengths, 256))
    assert sorted(np.concatenate(batches)) == list(range(200))
    assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= 256 for rows in batches)


def test_tokens_are_counted_as_they_are_encoded(classifier):
    texts = ["🙂 Fe\u0301ver\x00,\r\nheld ab", ""]
    assert [*map(classifier.count_tokens, texts)] == [6, 0]
    assert len(classifier.encode(texts[:1], texts[1:])["token_ids"][0]) == 6 + 3


def test_a_special_token_in_a_note_is_text(classifier):
    [pair] = classifier.encode(["did it"], ["no [SEP] fever [CLS]"]).to_pylist()
    first, *_, last = pair["token_ids"]
    assert (pair["token_ids"].count(first), pair["token_ids"].count(last), pair["first_tokens"]) == (1, 2, 4)


def test_a_pair_past_the_limit_is_refused(classifier):
    assert classifier.probabilities(classifier.encode(["it"], ["fever " * 508])).shape == (1, 4)
    with pytest.raises(InputError, match=r"^1 pairs of texts pass the encoder's limit of 512 tokens\.$"):
        classifier.encode(["it", "it"], ["fever " * 509, "held"])


def test_tables_restore_it_in_any_order(tmp_path):
    folder = write_tiny_checkpoint(tmp_path, WORDS, vocab_size=50_000)
    original = PairClassifier.from_checkpoint(folder, classes=3, seed=0)
    [(name, table)] = original.tables().items()
    assert max(map(len, table["content"].to_pylist())) <= 4e6 < original.tables()[name].nbytes
    loaded = PairClassifier.load({name: table.take(np.random.default_rng(0).permutation(len(table)))})
    np.testing.assert_equal(loaded.weights, original.weights)
    assert loaded == original == pickle.loads(pickle.dumps(original))
    assert loaded != PairClassifier.from_checkpoint(folder, classes=3, seed=1)


def test_encoding_needs_no_tensorflow(classifier):
    program = "import pickle, sys; pickle.load(sys.stdin.buffer).encode(['a'], ['b']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(classifier)).split()
    assert b"tokenizers" in modules
    assert b"tensorflow" not in modules


@pytest.mark.parametrize("activation", ["gelu_new", "relu"])
def test_other_architectures(tmp_path, activation):
    sizes = {
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "layer_norm_eps": 0.01,
        "initializer_range": 0.3,
    }
    folder = write_tiny_checkpoint(tmp_path, WORDS, hidden_act=activation, **sizes)
    other = PairClassifier.from_checkpoint(folder, classes=2, seed=0)
    encoded = other.encode(*random_pairs(20, longest=30))
    expected = naive_probabilities(other.architecture, other.weights, encoded)
    assert np.abs(other.probabilities(encoded, "float32") - expected).max() < 1e-5
