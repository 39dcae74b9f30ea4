"""The ADR models' tables. A new fit replaces the last one."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pydantic import BaseModel

from noterep.adr.scale import IS_REACTION
from noterep.adr.tables import BLENDS, CAUSALITY, TRAINING_PATIENTS, encoder_table
from noterep.core.errors import InputError
from noterep.nn.bert.classifier import PairClassifier, Precision
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import Erasure, State
from noterep.warehouse.tables import of_patients
from noterep.warehouse.writer import Writer

if TYPE_CHECKING:
    from noterep.adr.learning.causality import Causality
    from noterep.adr.learning.relevance import Reader


class AdrModel(BaseModel):
    """What the last `adr train` fitted."""

    run: int
    created: datetime
    encoder: str
    encoder_tables: list[str]
    questions: list[int]
    paragraph_sentences: int
    causality: dict[str, Any] | None = None  # those models, less their n-grams, which are note text
    takes_over: list[int] | None = None  # None in a model that was fitted before there was a first stage

    @property
    def best_causality(self) -> str | None:
        return self.causality["best"] if self.causality else None

    @property
    def won(self) -> list[int]:
        """The questions that this model answers in place of the first stage."""
        return self.questions if self.takes_over is None else self.takes_over


def save_adr_models(
    writer: Writer,
    encoder: str,
    reader: "Reader",
    won: list[int],
    causality: "Causality | None",
    patients: pa.Table,
) -> None:
    """Stores the models. Their rows need no order: each carries all that places it."""
    tables = reader.classifier.tables()
    for name, rows in tables.items():
        writer.write(encoder_table(name), rows, replace=True, about_no_patient=True)
    blends = pa.Table.from_pylist(list(map(vars, reader.blends.values())), BLENDS.schema)
    writer.write(BLENDS, blends, replace=True, about_no_patient=True)
    writer.write(TRAINING_PATIENTS, patients, replace=True)
    model = AdrModel(
        run=writer.run,
        created=datetime.now(UTC),
        encoder=encoder,
        encoder_tables=list(tables),
        questions=list(reader.questions),
        paragraph_sentences=reader.paragraph_sentences,
        takes_over=won,
    )
    if causality:
        ngrams, model.causality = causality.stored()
        writer.write(CAUSALITY, ngrams, replace=True, about_no_patient=True)  # erasure removes it whole
    elif writer.has(CAUSALITY):
        writer.write(CAUSALITY, writer.read(CAUSALITY)[:0], replace=True, about_no_patient=True)
    writer.state.adr = model.model_dump(mode="json")


def duties(questions: Collection[int]) -> str:
    """Spells out a model's questions, such as "ranking, 2, 5"."""
    return ", ".join("ranking" if number == IS_REACTION else str(number) for number in questions) or "nothing"


def model_of(state: State) -> AdrModel | None:
    return AdrModel.model_validate(state.adr) if state.adr else None


def trained_model(warehouse: Warehouse) -> AdrModel:
    if (model := model_of(warehouse.state)) is None:
        raise InputError("There is no ADR model yet. Run `noterep adr train` first.")
    return model


def forget_trained_on(writer: Writer, patients: pa.Array, erasure: Erasure) -> None:
    """Notes in an erasure's receipt whether the models saw these patients, and drops any that hold their words."""
    state = writer.state
    if splits := writer.read(TRAINING_PATIENTS, ["split"], of_patients(patients))["split"].to_pylist():
        erasure.fitted_on["the ADR encoder"] = len(splits)
    if "train" in splits and state.adr and state.adr["causality"]:
        state.adr["causality"], erasure.removed_causality = None, True
        del state.tables[CAUSALITY]  # the purge deletes what the state does not list


def load_reader(warehouse: Warehouse, precision: Precision) -> "Reader":
    from noterep.adr.learning.blend import Blend
    from noterep.adr.learning.relevance import Reader

    model = trained_model(warehouse)
    classifier = PairClassifier.load(
        {name: warehouse.read(encoder_table(name)) for name in model.encoder_tables}
    )
    blends = {row["question"]: Blend.of(row) for row in warehouse.read(BLENDS).to_pylist()}
    return Reader(classifier, tuple(model.questions), model.paragraph_sentences, precision, blends)


def load_causality(warehouse: Warehouse) -> "Causality | None":
    if (rest := trained_model(warehouse).causality) is None:
        return None
    from noterep.adr.learning.causality import Causality

    return Causality.load(warehouse.read(CAUSALITY).sort_by("ngram"), rest)
