"""The mean of a row's notes' vectors, which a sentence encoder computes or a site made elsewhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)
from scipy.sparse import csr_array

from noterep.core.errors import InputError
from noterep.core.paths import absolute_location
from noterep.core.settings import Location, Section
from noterep.features.base import Corpus, NoteEncoder, once
from noterep.features.kinds import Spec
from noterep.ingest.files import list_files
from noterep.nn.extra import require_encoders
from noterep.timeline.histories import Histories

_OF_A_MODEL = ("chunk_tokens", "prompt", "precision")


class VectorColumns(Section):
    note_id: str = "note_id"
    vector: str = "vector"


class Vectors(Section):
    path: Location
    columns: VectorColumns = VectorColumns()


class EncoderSpec(Spec):
    kind: Literal["encoder"]
    model: str | None = Field(None, min_length=1)
    chunk_tokens: int = Field(128, ge=8)
    prompt: str | None = None
    precision: Literal["auto", "int8", "float32"] = "auto"
    vectors: Vectors | None = None
    has_concept_vectors: ClassVar[bool] = False

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: str | None, info: ValidationInfo) -> str | None:
        if model and "://" in model:
            raise ValueError("give a model's name on the hub, or a folder on this machine")
        if model is None or not info.context:  # a stored version's is settled
            return model
        folder = absolute_location(model, info.context.get("folder", Path.cwd()))
        return folder if model[0] in "./~" or Path(folder).is_dir() else model

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.model is None) == (self.vectors is None):
            raise ValueError("give either `model` or `vectors`")
        if self.vectors and any(
            getattr(self, key) != EncoderSpec.model_fields[key].default for key in _OF_A_MODEL
        ):
            raise ValueError("`chunk_tokens`, `prompt` and `precision` are for a `model`")
        return self

    @model_serializer(mode="wrap")
    def _what_applies(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if self.model or key not in _OF_A_MODEL}

    @property
    def files(self) -> tuple[str, ...]:
        return (self.model,) if self.model and Path(self.model).is_absolute() else ()

    @property
    def encodes_notes(self) -> bool:
        return True

    def check_usable(self) -> None:
        if self.vectors:
            list_files(self.vectors.path)
        else:
            require_encoders()


@dataclass(frozen=True)
class Encoder:
    encoding: str
    width: int
    sparse: ClassVar[bool] = False

    @property
    def tokens(self) -> pa.Array:
        return pa.array([], pa.string())

    @property
    def encodings(self) -> tuple[str, ...]:
        return (self.encoding,)

    @classmethod
    def fit(cls, spec: EncoderSpec, corpus: Corpus) -> Self:
        def keep() -> tuple[str, int]:
            source = _source(spec, corpus)
            return corpus.keep_encoder(source), source.width

        return cls(*once(corpus, spec, keep))

    def tables(self) -> dict[str, pa.Table]:
        return {"encoding": pa.Table.from_pylist([vars(self)])}

    @classmethod
    def load(cls, spec: EncoderSpec, tables: dict[str, pa.Table]) -> Self:
        return cls(**tables["encoding"].to_pylist()[0])

    def transform(self, histories: Histories) -> np.ndarray:
        if (seen := histories.encoded.get(self.encoding)) is None:
            return np.zeros((len(histories.n_notes), self.width), np.float32)
        shares = 1 / np.repeat(seen.n_notes, seen.n_notes)
        averaging = csr_array(
            (shares, seen.row_notes, seen.row_offsets), (len(seen.n_notes), len(seen.vectors))
        )
        return (averaging @ seen.vectors).astype(np.float32)

    def concept_vectors(self) -> np.ndarray:
        raise InputError("An encoder has vectors for notes, and none for concepts.")


def _source(spec: EncoderSpec, corpus: Corpus) -> NoteEncoder:
    if spec.vectors:
        from noterep.features.encodings.files import VectorFiles

        return VectorFiles.open(spec.vectors.path, spec.vectors.columns.note_id, spec.vectors.columns.vector)
    from noterep.nn.sentences.checkpoint import read_model

    with corpus.step(f"Reading {spec.model}"):
        model = read_model(
            str(spec.model), chunk_tokens=spec.chunk_tokens, prompt=spec.prompt, precision=spec.precision
        )
    if spec.precision == "auto" and not model.settings.in_int8:
        corpus.say(f"{spec.model}: int8 would change its vectors, so it runs in float32, which is slower")
    return model
