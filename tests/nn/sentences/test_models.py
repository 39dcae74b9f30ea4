import pickle
import random
import shutil
import textwrap
from fnmatch import fnmatch

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from noterep.core.errors import InputError
from noterep.nn.sentences import checkpoint, runtime
from noterep.nn.sentences.checkpoint import read_model
from tests.naive import WORDS
from tests.nn.sentences.tiny import write_json, write_tiny_model

TEXTS = ["Fever.", "No cough, no rash.", "Has gout", "Has asthma", "Sepsis 4.1 → edema; angina " * 3]


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(2, 9))).capitalize() + "." for _ in range(count)]


@pytest.fixture
def folder(tmp_path):
    return write_tiny_model(tmp_path / "model")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return read_model(str(write_tiny_model(tmp_path_factory.mktemp("model"))), chunk_tokens=32)


def exact(folder, texts=TEXTS, **settings):
    return read_model(str(folder), precision="float32", **settings).encode(texts)


def chunks_of(model, text):
    return [chunk.text for chunk in model.chunks([text])[0]]


def test_int8_gives_nearly_the_exact_vectors_whatever_is_encoded_beside_them(model, folder):
    together = model.encode(TEXTS)
    assert model.settings.in_int8 and model.width == 32
    assert 0 < abs(together - exact(folder)).max() < 0.02
    np.testing.assert_array_equal(together, [model.encode([text])[0] for text in TEXTS])
    np.testing.assert_array_equal(together, pickle.loads(pickle.dumps(model)).encode(TEXTS))


def test_a_model_that_int8_would_change_runs_in_float32(tmp_path):
    file = write_tiny_model(tmp_path) / "model.safetensors"
    weights = load_file(file)
    # One huge value, which the next layer ignores, leaves a token's others no steps to be rounded to.
    weights["encoder.layer.1.intermediate.dense.bias"][0] = 1e4
    weights["encoder.layer.1.output.dense.weight"] *= 10 * (np.arange(64) > 0)
    save_file(weights, file)
    assert not read_model(str(tmp_path)).settings.in_int8


def test_chunks_are_whole_sentences_that_fit_and_leave_nothing_out(model):
    text = " ".join(sentences(200))
    chunks = model.chunks([text])[0]
    assert " ".join(chunk.text for chunk in chunks) == text
    assert all(chunk.n_tokens <= 32 and chunk.text.endswith(".") for chunk in chunks)
    assert len(chunks) < 100


@pytest.mark.parametrize("text", ["fever " * 5000, "x," * 2000, "No rash. " * 2000])
def test_text_that_repeats_or_has_no_boundary_is_cut_too(model, text):
    chunks = model.chunks([text])[0]
    assert "".join(chunk.text for chunk in chunks).replace(" ", "") == text.replace(" ", "")
    assert max(chunk.n_tokens for chunk in chunks) <= 32


def test_copied_text_gives_the_same_chunks_after_an_edit_or_another_wrapping(model):
    old = sentences(200)
    before = chunks_of(model, " ".join(old))
    after = chunks_of(model, " ".join(["Has edema.", *old[:100], "No gout.", *old[100:]]))
    assert len(set(after) - set(before)) <= 6
    assert chunks_of(model, textwrap.fill(" ".join(old), 40).replace("\n", "\r\n")) == before
    assert chunks_of(model, "Fever.\r\n \r\nNo\r\nrash.\n\n\n") == ["Fever.", "No rash."]
    assert model.chunks(["", " \n\n ", "\x00"]) == [[], [], []]


def test_the_prompt_counts_against_the_models_length_limit(tmp_path):
    folder = write_tiny_model(tmp_path, max_seq_length=16)
    plain = exact(folder, ["passage: fever"])
    write_json(
        folder / "config_sentence_transformers.json",
        {"prompts": {"document": "passage: "}, "default_prompt_name": "document"},
    )
    assert read_model(str(folder)).settings.chunk_tokens == 12
    np.testing.assert_array_equal(exact(folder, ["fever"]), plain)
    np.testing.assert_array_equal(exact(folder, ["passage: fever"], prompt=""), plain)


def test_dense_follows_the_poolings(tmp_path):
    both = {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}
    pooled = exact(write_tiny_model(tmp_path, (), both))
    weight = np.random.default_rng(0).normal(0, 0.1, (5, 64)).astype(np.float32)
    write_json(write_tiny_model(tmp_path, ["Dense"], both) / "2_Dense/config.json", {})
    save_file({"linear.weight": weight}, tmp_path / "2_Dense/model.safetensors")
    assert (pooled[:, :32] <= pooled[:, 32:]).all()
    np.testing.assert_allclose(exact(tmp_path), np.tanh(pooled @ weight.T), atol=1e-5)


def test_another_architecture_needs_an_onnx_file_and_says_how_to_make_it(model, tmp_path):
    folder = write_tiny_model(tmp_path)
    write_json(folder / "config.json", {"model_type": "novel", "vocab_size": 999})
    with pytest.raises(InputError, match=r'type is novel.*backend="onnx"'):
        read_model(str(folder))
    (folder / "onnx").mkdir()
    (folder / "onnx/model.onnx").write_bytes(model.graph)
    np.testing.assert_array_equal(read_model(str(folder)).encode(TEXTS), model.encode(TEXTS))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("modules.json", '[{"type": "a.CNN", "path": ""}]', "has the modules CNN"),
        ("modules.json", "[", "modules.json"),
        ("config.json", "{}", "not a sentence-transformers model"),
        ("model.safetensors", "cut short", "model.safetensors"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "median"),
    ],
)
def test_a_faulty_model_gets_one_message(folder, file, content, message):
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        read_model(str(folder))


def test_only_one_form_of_the_weights_is_fetched_from_the_hub(model, folder, tmp_path, monkeypatch):
    def download(name, patterns):
        for file in folder.rglob("*.*"):
            if any(fnmatch(str(own := file.relative_to(folder)), pattern) for pattern in patterns):
                (tmp_path / "cache" / own).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, tmp_path / "cache" / own)
        return tmp_path / "cache"

    (folder / "pytorch_model.bin").write_text("large")
    monkeypatch.setattr(checkpoint, "download", download)
    assert read_model("some/model", chunk_tokens=32).fingerprint == model.fingerprint
    assert not (tmp_path / "cache/pytorch_model.bin").exists()


@pytest.mark.parametrize("has_card", [True, False])
def test_a_gpu_gets_the_exact_graph_and_whole_batches(model, folder, monkeypatch, has_card):
    real, batches, expected = (
        runtime.onnxruntime.InferenceSession,
        [],
        exact(folder) if has_card else model.encode(TEXTS),
    )

    class StandIn(real):
        def __init__(self, graph, options, providers, **more):
            super().__init__(graph, options, ["CPUExecutionProvider"], **more)
            self.get_providers = lambda: providers if has_card else providers[-1:]

        def run(self, outputs, inputs):
            batches.append(len(inputs["input_ids"]))
            return super().run(outputs, inputs)

    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", StandIn)
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    on_worker = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(on_worker.encode(TEXTS), expected, atol=1e-6)
    assert on_worker.session.on_gpu == has_card and max(batches) == (3 if has_card else 1)
