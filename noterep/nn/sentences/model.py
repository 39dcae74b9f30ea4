"""A sentence-transformers model, in a form that stands alone and can be stored and sent to executors."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import load, save
from scipy.special import erf, expit
from tokenizers import Tokenizer

from noterep.nn.sentences.chunks import Chunk, cut_into_chunks
from noterep.nn.sentences.runtime import Session

# Each takes the states of some texts' tokens, and those tokens' positions from 1.
POOLINGS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, _: states.max(axis=1),
    "mean": lambda states, _: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, positions: states.sum(axis=1) / len(positions) ** 0.5,
    "weightedmean": lambda states, positions: np.average(states, axis=1, weights=positions),
    "lasttoken": lambda states, _: states[:, -1],
}
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
    "GELU": lambda values: values * (1 + erf(values / 2**0.5)) / 2,
    "Sigmoid": expit,
    "SiLU": lambda values: values * expit(values),
}
_STARTING = threading.Lock()


class Module(BaseModel, frozen=True):
    """One of the steps after the pooling."""

    kind: str  # Dense, LayerNorm or Normalize
    activation: str = "Identity"
    use_residual: bool = False


class Settings(BaseModel, frozen=True):
    max_tokens: int  # that the model takes, with its prompt and special tokens
    chunk_tokens: int  # the most of a note's that a chunk has
    prompt: str = ""
    unpooled_tokens: int = 0  # at the start, where the pooling leaves out the prompt
    pooling: tuple[str, ...] = ("mean",)
    modules: tuple[Module, ...] = ()
    truncate_dim: int | None = None
    in_int8: bool = True  # on a CPU
    width: int = 0  # of the vectors


@dataclass
class SentenceModel:
    settings: Settings
    tokenizer_json: str = field(repr=False)
    graph: bytes = field(repr=False)  # the transformer, in ONNX
    module_weights: dict[str, np.ndarray] = field(
        repr=False
    )  # such as `0.linear.weight`, for the first module

    def files(self) -> dict[str, bytes]:
        """Gives all that `from_files` needs."""
        return {
            "settings.json": self.settings.model_dump_json().encode(),
            "tokenizer.json": self.tokenizer_json.encode(),
            "graph.onnx": self.graph,
            "modules.safetensors": save(self.module_weights),
        }

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        return cls(
            Settings.model_validate_json(files["settings.json"]),
            files["tokenizer.json"].decode(),
            files["graph.onnx"],
            load(files["modules.safetensors"]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves the session behind, so that each worker starts its own on the device that it has."""
        return self.from_files, (self.files(),)

    @property
    def fingerprint(self) -> str:
        digests = b"".join(hashlib.sha256(content).digest() for content in self.files().values())
        return hashlib.sha256(digests).hexdigest()[:16]

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def session(self) -> Session:
        with _STARTING:
            return self._session

    def chunks(self, notes: Sequence[str]) -> list[list[Chunk]]:
        """Cuts each note into chunks that the model can take whole."""
        return cut_into_chunks(notes, self._note_tokenizer, self.settings.chunk_tokens)

    def encode(self, texts: Sequence[str], session: Session | None = None) -> np.ndarray:
        """Gives what `SentenceTransformer.encode` does for one or more texts, by default in the model's own session."""
        session, prompted = session or self.session, [self.settings.prompt + text for text in texts]
        ids = [each.ids or [0] for each in self._chunk_tokenizer.encode_batch_fast(prompted)]
        lengths, pooled = np.array(list(map(len, ids))), []
        for length in np.unique(lengths):  # texts of one length need no padding
            alike, size = np.flatnonzero(lengths == length), session.batch_size(length)
            for start in range(0, len(alike), size):
                batch = np.array([ids[text] for text in alike[start : start + size]], np.int64)
                pooled.append(self._pool(session.hidden_states(batch)))
        vectors = np.concatenate(pooled)[np.argsort(np.argsort(lengths, kind="stable"))]
        for number, module in enumerate(self.settings.modules):
            vectors = self._apply(number, module, vectors)
        return vectors[:, : self.settings.truncate_dim].astype(np.float32)

    def _pool(self, states: np.ndarray) -> np.ndarray:
        first = min(self.settings.unpooled_tokens, states.shape[1] - 1)
        positions = np.arange(first, states.shape[1]) + 1
        # In float64, how the later modules' sums are grouped for a batch does not reach the float32 result.
        pooled = [POOLINGS[mode](states[:, first:], positions) for mode in self.settings.pooling]
        return np.hstack(pooled, dtype=np.float64)

    def _apply(self, number: int, module: Module, vectors: np.ndarray) -> np.ndarray:
        weights = {name.removeprefix(f"{number}."): values for name, values in self.module_weights.items()}
        if module.kind == "Normalize":
            return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        if module.kind == "LayerNorm":
            centred = vectors - vectors.mean(axis=1, keepdims=True)
            spread = np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5)
            return centred / spread * weights["norm.weight"] + weights["norm.bias"]
        result = ACTIVATIONS[module.activation](
            vectors @ weights["linear.weight"].T + weights.get("linear.bias", 0)
        )
        if not module.use_residual:
            return result
        return result + (vectors @ weights["residual.weight"].T if "residual.weight" in weights else vectors)

    @cached_property
    def _session(self) -> Session:
        return Session(self.graph, in_int8=self.settings.in_int8)

    @cached_property
    def _note_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.tokenizer_json)

    @cached_property
    def _chunk_tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.tokenizer_json)
        tokenizer.enable_truncation(self.settings.max_tokens)
        return tokenizer
