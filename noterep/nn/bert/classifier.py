"""A BERT that classifies `[CLS] first [SEP] second [SEP]`. TensorFlow is imported only to train or score."""

import hashlib
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from noterep.core.arrays import Column
from noterep.core.errors import InputError
from noterep.nn.bert.architecture import Architecture
from noterep.nn.bert.batches import ENCODED, lengths_of, pack
from noterep.nn.bert.checkpoint import locate, read_architecture, read_weights
from noterep.nn.extra import require_networks
from noterep.nn.learner import Batch, Weights

if TYPE_CHECKING:
    import keras
    from tokenizers import Tokenizer

    from noterep.nn.bert.scoring import Scorer

Texts = Iterable[str] | Column
Precision = Literal["auto", "float32", "bfloat16"]
_ROW_BYTES = 2**21
_scoring = threading.Lock()  # TensorFlow fills the cores itself, so a process's threads take turns


@dataclass(frozen=True, eq=False)
class PairClassifier:
    architecture: Architecture
    tokenizer_json: str = field(repr=False)
    weights: Weights = field(repr=False)

    @classmethod
    def from_checkpoint(cls, name_or_folder: str | Path, classes: int, seed: int) -> "PairClassifier":
        require_networks()
        from noterep.nn.bert.word_pieces import read_tokenizer

        folder = locate(name_or_folder)
        architecture = read_architecture(folder)
        tokenizer = read_tokenizer(folder, architecture.vocab_size)
        return cls(architecture, tokenizer.to_str(), read_weights(folder, architecture, classes, seed))

    @property
    def max_tokens(self) -> int:
        """The most tokens that a pair may have, with its three special ones.

        It comes from the architecture, since tokenizers often claim to have no limit.
        """
        return self.architecture.max_position_embeddings

    @property
    def usual_learning_rate(self) -> float:
        """5e-5 for BERT-base, and more for a narrower model, whose outputs move less with each step."""
        return 5e-5 * (768 / self.architecture.hidden_size) ** 0.5

    def count_tokens(self, text: str) -> int:
        return len(_tokenizer(self.tokenizer_json).encode(text, add_special_tokens=False))

    def encode(self, firsts: Texts, seconds: Texts) -> pa.Table:
        token_ids, first_tokens = [], []
        encode = _tokenizer(self.tokenizer_json).encode
        for first, second in zip(_strings(firsts), _strings(seconds), strict=True):
            pair = encode(first, second)
            token_ids.append(np.array(pair.ids, np.int32))
            first_tokens.append(pair.type_ids.count(0))
        encoded = pa.table([token_ids, first_tokens], schema=ENCODED)
        if too_long := np.count_nonzero(lengths_of(encoded) > self.max_tokens):
            raise InputError(
                f"{too_long:,} pairs of texts pass the encoder's limit of {self.max_tokens} tokens."
            )
        return encoded

    def learner(self, learning_rate: float, precision: Precision = "auto") -> "PairLearner":
        """Gives the learner that fine-tunes this classifier.

        Its examples have the encoded columns, a `label` and a `weight`.
        """
        return PairLearner(self.architecture, self.weights, learning_rate, precision)

    def with_weights(self, weights: Weights) -> "PairClassifier":
        return replace(self, weights={name: weights[name] for name in self.weights})

    def probabilities(self, encoded: pa.Table, precision: Precision = "auto") -> np.ndarray:
        """Computes each class's probability, with a row for each pair.

        Where no class is clearly over one half, the row is always computed in float32.
        """
        from noterep.nn.bert.scoring import resolved

        with _scoring:
            return _scorer(self).probabilities(encoded.select(ENCODED.names), resolved(precision))

    def tables(self) -> dict[str, pa.Table]:
        """Gives all that `load` needs as tables, in rows small enough for any reader."""
        contents = {
            "config": self.architecture.model_dump_json().encode(),
            "tokenizer": self.tokenizer_json.encode(),
        }
        contents |= {
            name: values.astype("<f4", copy=False).tobytes() for name, values in self.weights.items()
        }
        rows = [
            (name, start, content[start : start + _ROW_BYTES])
            for name, content in contents.items()
            for start in range(0, len(content), _ROW_BYTES)
        ]
        schema = pa.schema({"name": pa.string(), "start": pa.int64(), "content": pa.binary()})
        return {"bert": pa.table(list(zip(*rows, strict=True)), schema=schema)}

    @classmethod
    def load(cls, tables: Mapping[str, pa.Table]) -> "PairClassifier":
        table = tables["bert"]
        contents: dict[str, bytearray] = {}
        for row in np.argsort(table["start"].to_numpy()):
            contents.setdefault(table["name"][row].as_py(), bytearray()).extend(table["content"][row].as_py())
        architecture = Architecture.model_validate_json(contents["config"])
        shapes = architecture.shapes(classes=len(contents["classifier.bias"]) // 4)
        weights = {
            name: np.frombuffer(contents[name], "<f4").reshape(shape) for name, shape in shapes.items()
        }
        return cls(architecture, contents["tokenizer"].decode(), weights)

    @cached_property
    def _fingerprint(self) -> bytes:
        digest = hashlib.sha256(f"{self.architecture} {self.tokenizer_json}".encode())
        for values in self.weights.values():
            digest.update(np.ascontiguousarray(values).data)
        return digest.digest()

    # Copies are equal, so that the tasks of one worker share a network.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, PairClassifier) and self._fingerprint == other._fingerprint

    def __hash__(self) -> int:
        return hash(self._fingerprint)


@dataclass(frozen=True)
class PairLearner:
    architecture: Architecture
    weights: Weights = field(repr=False)
    learning_rate: float
    precision: Precision

    def build(self, steps: int) -> tuple["keras.Layer", "keras.Optimizer"]:
        from noterep.nn.bert.fine_tuning import FusedAdam, PairLoss
        from noterep.nn.bert.scoring import resolved

        model = PairLoss(self.architecture, self.weights, resolved(self.precision))
        return model, FusedAdam(self.learning_rate, steps)

    def collate(self, examples: pa.Table) -> Batch:
        return pack(examples) | {
            "label": examples["label"].to_numpy().astype(np.int32),
            "weight": examples["weight"].to_numpy().astype(np.float32),
        }


@lru_cache(maxsize=1)
def _scorer(classifier: PairClassifier) -> "Scorer":
    from noterep.nn.bert.scoring import Scorer

    return Scorer(classifier.architecture, classifier.weights)


@lru_cache(maxsize=1)
def _tokenizer(tokenizer_json: str) -> "Tokenizer":
    require_networks()
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.encode_special_tokens = True  # a "[SEP]" in a note is only text
    return tokenizer


def _strings(texts: Texts) -> Iterable[str]:
    return texts.to_pylist() if isinstance(texts, Column) else texts
