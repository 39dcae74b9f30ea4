"""Beside PyTorch and transformers, in the environment whose Python NOTEREP_PEER_PYTHON names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from benchmarks.bert import run_transformers
from noterep.core.errors import InputError
from noterep.nn.bert import checkpoint as checkpoints
from noterep.nn.bert.classifier import PairClassifier
from tests.nn.bert.tiny import WORDS, random_pairs, write_tiny_checkpoint

pytestmark = pytest.mark.slow

_ODD_PAIRS = [
    ["Did Warfarin cause it?", "🙂 Méléna,\r\nINR 4.1→2.0; 出血 x\u00adray \x00 " + "a" * 120],
    ["Was it held?", "Bleeding stopped once apixaban was held."],
]
_SAVE_AS_PICKLES = """
import datetime, sys, torch
from safetensors.torch import load_file
weights = {f"bert.{name}": values for name, values in load_file("model.safetensors").items()}
weights["cls.predictions.decoder.weight"] = weights["bert.embeddings.word_embeddings.weight"]
weights["bert.pooler.dense.weight"] = weights["bert.pooler.dense.weight"].T.contiguous().T
torch.save(weights, "pytorch_model.bin")
torch.save(weights | {"saved": datetime.date(2020, 1, 1)}, "with_objects.bin")
"""


@pytest.fixture
def peer():
    if not os.environ.get("NOTEREP_PEER_PYTHON"):
        pytest.skip("NOTEREP_PEER_PYTHON is not set")
    return str(Path(os.environ["NOTEREP_PEER_PYTHON"]).absolute())


def test_tokens_and_probabilities_equal_those_of_transformers(peer, tmp_path):
    plain = write_tiny_checkpoint(tmp_path / "plain", WORDS, initializer_range=0.3)
    cased = write_tiny_checkpoint(tmp_path / "cased", WORDS, hidden_act="gelu_new", vocab_size=200)
    (cased / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "strip_accents": True}))
    size = len((cased / "vocab.txt").read_text().splitlines())
    (cased / "added_tokens.json").write_text(json.dumps({"apixaban": size}))
    names = [plain, cased, "google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2"]
    pairs = [*_ODD_PAIRS, *zip(*random_pairs(12, longest=300), strict=True)]
    ours = [PairClassifier.from_checkpoint(name, classes=4, seed=0) for name in names]
    tasks = []
    for number, (name, classifier) in enumerate(zip(names, ours, strict=True)):
        head = tmp_path / f"{number}.safetensors"
        save_file({key: classifier.weights[key] for key in ("classifier.weight", "classifier.bias")}, head)
        tasks.append(
            {"checkpoint": str(name), "weights": str(head), "pairs": pairs, "ways": [["float32", True]]}
        )
    for classifier, [theirs] in zip(ours, run_transformers(peer, tasks), strict=True):
        encoded = classifier.encode(*zip(*pairs, strict=True))
        assert encoded["token_ids"].to_pylist() == theirs["token_ids"]
        assert np.abs(classifier.probabilities(encoded, "float32") - theirs["probabilities"]).max() < 3e-6


def test_pytorchs_format_is_converted_once_and_only_if_it_is_weights(peer, checkpoint, tmp_path, monkeypatch):
    expected = PairClassifier.from_checkpoint(checkpoint, classes=4, seed=0)
    subprocess.run([peer, "-c", _SAVE_AS_PICKLES], cwd=checkpoint, check=True)
    (checkpoint / "model.safetensors").unlink()
    monkeypatch.setattr(checkpoints, "user_cache_path", lambda *_, **__: tmp_path)
    for python in (peer, "no Python is needed the second time"):
        monkeypatch.setattr(sys, "executable", python)
        assert PairClassifier.from_checkpoint(checkpoint, classes=4, seed=0) == expected

    monkeypatch.setattr(sys, "executable", peer)
    (checkpoint / "with_objects.bin").replace(checkpoint / "pytorch_model.bin")
    with pytest.raises(InputError, match="holds more than weights"):
        PairClassifier.from_checkpoint(checkpoint, classes=4, seed=0)
