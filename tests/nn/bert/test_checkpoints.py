import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from noterep.core.errors import InputError
from noterep.nn.bert import checkpoint as checkpoints
from noterep.nn.bert.classifier import PairClassifier


def load(name):
    return PairClassifier.from_checkpoint(name, classes=4, seed=0)


def pieces(folder, text):
    classifier = load(folder)
    [pair] = classifier.encode([""], [text]).to_pylist()
    return list(map(Tokenizer.from_str(classifier.tokenizer_json).id_to_token, pair["token_ids"][2:-1]))


def edit(file, **settings):
    file.write_text(json.dumps(checkpoints.read_json(file) | settings))


def test_shards_of_old_names_with_other_heads(checkpoint):
    expected = load(checkpoint)
    file = checkpoint / "model.safetensors"
    weights = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in load_file(file).items()
    }
    weights |= {"classifier.weight": np.ones((4, 32)), "bert.embeddings.position_ids": np.arange(512)}
    file.unlink()
    shards = {name: f"model-0000{number % 2 + 1}-of-00002.safetensors" for number, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({name: weights[name] for name in weights if shards[name] == shard}, checkpoint / shard)
    edit(checkpoint / "model.safetensors.index.json", weight_map=shards)
    assert load(checkpoint) == expected


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_without_a_pooler(checkpoint, dtype):
    file = checkpoint / "model.safetensors"
    stored = {name: values.astype(dtype) for name, values in load_file(file).items() if "pooler" not in name}
    save_file(stored, file)
    weights = load(checkpoint).weights
    assert all(values.dtype == np.float32 for values in weights.values())
    assert all((weights[name] == values).all() for name, values in stored.items())
    assert weights["pooler.dense.weight"].std() == pytest.approx(0.1, rel=0.2)


def test_text_is_lowercased_unless_the_settings_say_not(checkpoint):
    assert pieces(checkpoint, "Féver held") == ["fever", "held"]
    edit(checkpoint / "tokenizer_config.json", do_lower_case=False)
    assert pieces(checkpoint, "Fever féver held") == ["[UNK]", "[UNK]", "held"]


def test_a_tokenizers_own_limits_are_ignored(checkpoint):
    tokenizer = Tokenizer.from_str(load(checkpoint).tokenizer_json)
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=128)
    tokenizer.save(str(checkpoint / "tokenizer.json"))
    (checkpoint / "vocab.txt").unlink()
    edit(checkpoint / "tokenizer_config.json", model_max_length=10**30)
    assert pieces(checkpoint, "fever " * 20) == ["fever"] * 20
    assert load(checkpoint).max_tokens == 512


def test_files_saved_on_windows(checkpoint):
    expected = load(checkpoint)
    for file in (checkpoint / "vocab.txt", checkpoint / "config.json"):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load(checkpoint) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "roberta"}, "model_type is 'roberta'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type is 'relative_key'"),
        ({"num_attention_heads": 5}, "not a multiple"),
        ({"num_hidden_layers": 3}, "lacks the weight encoder.layer.2"),
        ({"intermediate_size": 8}, r"in the shape \(8, 32\)"),
        ({"vocab_size": 10}, "more tokens than"),
    ],
)
def test_a_config_that_does_not_fit(checkpoint, settings, message):
    edit(checkpoint / "config.json", **settings)
    with pytest.raises(InputError, match=message):
        load(checkpoint)


@pytest.mark.parametrize("name", ["config.json", "vocab.txt", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(checkpoint, name):
    (checkpoint / name).write_text("version 1\noid sha256:0\nsize 435778770\n")  # as without Git LFS
    with pytest.raises(InputError, match=name):
        load(checkpoint)
    (checkpoint / name).unlink()
    with pytest.raises(InputError, match=name):
        load(checkpoint)


@pytest.mark.parametrize(
    ("torch", "message"),
    [
        ("raise ModuleNotFoundError", "extra `convert`"),
        ("import pickle\ndef load(*_, **__): raise pickle.UnpicklingError", "saved before PyTorch 1.6"),
        ("raise MemoryError", "status 1. MemoryError"),
    ],
)
def test_a_conversion_that_fails_says_why(checkpoint, tmp_path, monkeypatch, torch, message):
    (checkpoint / "model.safetensors").rename(checkpoint / "pytorch_model.bin")
    (tmp_path / "torch.py").write_text(torch)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(checkpoints, "user_cache_path", lambda *_, **__: tmp_path)
    with pytest.raises(InputError, match=message):
        load(checkpoint)
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(("settings", "keeps_case"), [({}, True), ({"do_lower_case": True}, False)])
def test_a_cased_vocabulary_keeps_its_case_unless_the_settings_say_not(checkpoint, settings, keeps_case):
    vocabulary = checkpoint / "vocab.txt"
    vocabulary.write_text(vocabulary.read_text().replace("<\n", "Coumadin\n"))
    (checkpoint / "tokenizer_config.json").write_text(json.dumps(settings))
    assert (pieces(checkpoint, "Coumadin") == ["Coumadin"]) == keeps_case
