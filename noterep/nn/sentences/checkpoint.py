"""Reads a sentence-transformers model from a folder or a model hub. It runs none of a model's own code."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from tokenizers import Tokenizer, normalizers

from noterep.core.errors import InputError
from noterep.nn.bert.checkpoint import read_json, reading, stored_weights
from noterep.nn.bert.hub import download
from noterep.nn.bert.word_pieces import read_tokenizer
from noterep.nn.sentences.graph import build_graph, can_build, first_position
from noterep.nn.sentences.model import ACTIVATIONS, POOLINGS, Module, SentenceModel, Settings
from noterep.nn.sentences.runtime import Session

Precision = Literal["auto", "int8", "float32"]

_SAFE, _PICKLED = ["model.safetensors", "model-*-of-*.safetensors"], ["pytorch_model*.bin"]
_EXPORTED = ["onnx/model.onnx", "model.onnx"]
_LARGEST_WEIGHTS = 2_000_000_000  # ONNX holds a graph in one protocol buffer
_OLD_POOLING_KEYS = (
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)
_LEAST_COSINE = 0.98
_TRIALS = (
    "No fever.",
    "She was admitted with chest pain and shortness of breath, and a CT showed a pulmonary embolism.",
    "Plan: continue heparin, hold lisinopril 10 mg for creatinine of 2.1, and repeat the echocardiogram in 6 weeks.",
)


def read_model(
    name: str, *, chunk_tokens: int = 128, prompt: str | None = None, precision: Precision = "auto"
) -> SentenceModel:
    """Reads the model in a folder, or else of this name on the hub, and checks that it runs.

    `prompt` replaces the model's default one. `auto` computes in int8 on a CPU unless that changes the vectors.
    """
    root = Path(name) if Path(name).is_dir() else download(name, ["*.json", "*vocab.txt"])
    with reading(root / "modules.json"):
        (_, folder), *later = _modules(root)
    config = read_json(folder / "config.json")
    if not config:
        raise InputError(f"{name} has no config.json, so it is not a sentence-transformers model.")
    if not Path(name).is_dir():
        _fetch_weights(name, root, folder, [_SAFE, _EXPORTED, _PICKLED] if can_build(config) else [_EXPORTED])
        for kind, own in later:
            if kind in ("Dense", "LayerNorm"):
                _fetch_weights(name, root, own, [_SAFE, _PICKLED])
    with reading(folder / "config.json"):
        graph, tokenizer = _graph(name, folder, config), _tokenizer(folder, config)
        settings = _settings(root, folder, config, later, tokenizer, chunk_tokens, prompt)
        weights = {
            f"{number}.{key}": values.astype(np.float32)
            for number, (kind, own) in enumerate(later[1:])
            for key, values in (stored_weights(own) if kind != "Normalize" else ())
        }
    model = SentenceModel(settings, tokenizer.to_str(), graph, weights)
    exact = _try_out(name, model, in_int8=False)
    in_int8 = precision == "int8" or (
        precision == "auto" and _are_alike(exact, _try_out(name, model, in_int8=True))
    )
    return replace(model, settings=settings.model_copy(update={"in_int8": in_int8, "width": exact.shape[1]}))


def _modules(root: Path) -> list[tuple[str, Path]]:
    """Lists the kind and folder of each module. A plain transformer gets mean pooling, as in sentence-transformers."""
    if not (root / "modules.json").exists():
        return [("Transformer", root), ("Pooling", root / "1_Pooling")]
    listed = json.loads((root / "modules.json").read_bytes())
    modules = [(each["type"].rpartition(".")[2], root / each["path"]) for each in listed]
    kinds = [kind for kind, _ in modules if kind != "Dropout"]
    if kinds[:2] != ["Transformer", "Pooling"] or not {*kinds[2:]} <= {"Dense", "LayerNorm", "Normalize"}:
        raise InputError(
            f"{root} has the modules {', '.join(kinds)}. noterep runs a Transformer and a Pooling, and then any of "
            "Dense, LayerNorm and Normalize. Encode the notes with sentence-transformers, and give `vectors`."
        )
    return [module for module in modules if module[0] != "Dropout"]


def _fetch_weights(name: str, root: Path, folder: Path, forms: list[list[str]]) -> None:
    """Fetches a module's weights in the first of these forms that the hub has."""
    for patterns in forms:
        wanted = [*patterns, "config.json"]  # which is there already, but the hub warns if nothing matches
        download(name, [(folder.relative_to(root) / each).as_posix() for each in wanted])
        if _sizes(folder, patterns):
            return


def _sizes(folder: Path, patterns: list[str]) -> dict[Path, int]:
    return {file: file.stat().st_size for pattern in patterns for file in folder.glob(pattern)}


def _graph(name: str, folder: Path, config: dict[str, Any]) -> bytes:
    exports = _sizes(folder, _EXPORTED)
    own = _sizes(folder, _SAFE if exports else _SAFE + _PICKLED) if can_build(config) else {}
    if not own and not exports:
        raise InputError(
            f"{name} has no weights that noterep can run. It reads the safetensors of BERT, DistilBERT, RoBERTa, "
            f"XLM-RoBERTa and MPNet, and an ONNX file of any model; this one's type is {config.get('model_type')}. "
            f'Run `SentenceTransformer("{name}", backend="onnx").save_pretrained("FOLDER")` once, and name that folder.'
        )
    if own and sum((_sizes(folder, _SAFE) or own).values()) < _LARGEST_WEIGHTS:
        return build_graph(config, stored_weights(folder)).SerializeToString()
    if not own:
        with reading(file := next(iter(exports))):
            exported = onnx.load(file, load_external_data=False)
        if not any(map(onnx.external_data_helper.uses_external_data, exported.graph.initializer)):
            return file.read_bytes()
    raise InputError(
        f"The weights of {name} do not fit in one ONNX file of 2 GB. Choose a smaller model, or encode the notes with "
        "sentence-transformers, and give `vectors`."
    )


def _transformer_settings(folder: Path) -> dict[str, Any]:
    return read_json(next(folder.glob("sentence_*_config.json"), folder / "sentence_bert_config.json"))


def _tokenizer(folder: Path, config: dict[str, Any]) -> Tokenizer:
    if config.get("model_type") == "bert" or not (folder / "tokenizer.json").exists():
        tokenizer = read_tokenizer(folder, config["vocab_size"])
    else:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
    if _transformer_settings(folder).get("do_lower_case"):
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
        )
    return tokenizer


def _settings(
    root: Path,
    folder: Path,
    config: dict[str, Any],
    modules: list[tuple[str, Path]],
    tokenizer: Tokenizer,
    chunk_tokens: int,
    prompt: str | None,
) -> Settings:
    general = read_json(root / "config_sentence_transformers.json")
    if prompt is None:
        prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name")) or ""
    stated = _transformer_settings(folder).get("max_seq_length")
    stated = stated or read_json(folder / "tokenizer_config.json").get("model_max_length")
    positions = config.get("max_position_embeddings", 0) - first_position(config)
    max_tokens = int(min([limit for limit in (stated, positions) if limit and 0 < limit < 1e9], default=512))
    prompted = tokenizer.encode(prompt)
    if len(prompted) >= max_tokens:
        raise InputError(f"The prompt leaves no room in the {max_tokens} tokens that the model takes.")
    pooling = read_json(modules[0][1] / "config.json")
    is_pooled = pooling.get("include_prompt", True) or not prompt
    return Settings(
        max_tokens=max_tokens,
        chunk_tokens=min(chunk_tokens, max_tokens - len(prompted)),
        prompt=prompt,
        unpooled_tokens=0 if is_pooled else len(prompted) - prompted.special_tokens_mask[-1],
        pooling=_pooling_modes(pooling),
        modules=tuple(_module(*each) for each in modules[1:]),
        truncate_dim=general.get("truncate_dim"),
    )


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    old = [
        mode
        for mode, key in zip(POOLINGS, _OLD_POOLING_KEYS, strict=True)
        if config.get(f"pooling_mode_{key}")
    ]
    modes = config.get("pooling_mode") or old or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _module(kind: str, folder: Path) -> Module:
    config = read_json(folder / "config.json")
    activation = (
        config.get("activation_function", "Tanh").rpartition(".")[2] if kind == "Dense" else "Identity"
    )
    if activation not in ACTIVATIONS or config.get("module_input_name") not in (None, "sentence_embedding"):
        raise InputError(
            f"{folder} must work on the pooled vector, with one of the activations {', '.join(ACTIVATIONS)}."
        )
    return Module(kind=kind, activation=activation, use_residual=config.get("use_residual", False))


def _try_out(name: str, model: SentenceModel, *, in_int8: bool) -> np.ndarray:
    try:
        return model.encode(_TRIALS, Session(model.graph, in_int8=in_int8, may_use_gpu=False))
    except Exception as error:  # the runtime's have no common base, and it has seen no note
        raise InputError(f"{name} does not run as a sentence encoder: {error}") from None


def _are_alike(exact: np.ndarray, rounded: np.ndarray) -> bool:
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
    return bool(((exact * rounded).sum(axis=1) >= _LEAST_COSINE * lengths).all())
