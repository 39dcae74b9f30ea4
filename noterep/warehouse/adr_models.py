"""The ADR models' tables. A new fit replaces the last one."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import pyarrow as pa

from noterep.adr.relevance import Reader
from noterep.bert.classifier import PairClassifier, Precision
from noterep.errors import InputError
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import AdrModel
from noterep.warehouse.tables import ADR_CAUSALITY, ADR_PATIENTS, encoder_table
from noterep.warehouse.writer import Writer

if TYPE_CHECKING:
    from noterep.adr.causality import Causality


def save_adr_models(
    writer: Writer, encoder: str, reader: Reader, causality: "Causality | None", patients: pa.Table
) -> None:
    """Their rows need no order: each carries all that places it."""
    tables = reader.classifier.tables()
    for name, rows in tables.items():
        writer.write(encoder_table(name), rows, replace=True, about_no_patient=True)
    writer.write(ADR_PATIENTS, patients, replace=True)
    writer.state.adr = model = AdrModel(
        run=writer.run,
        created=datetime.now(UTC),
        encoder=encoder,
        encoder_tables=list(tables),
        questions=list(reader.questions),
        paragraph_sentences=reader.paragraph_sentences,
    )
    if causality:
        ngrams, model.causality = causality.stored()
        writer.write(ADR_CAUSALITY, ngrams, replace=True, about_no_patient=True)  # erasure removes it whole
    elif writer.has(ADR_CAUSALITY):
        writer.write(ADR_CAUSALITY, writer.read(ADR_CAUSALITY)[:0], replace=True, about_no_patient=True)


def trained_model(warehouse: Warehouse) -> AdrModel:
    if warehouse.state.adr is None:
        raise InputError("There is no ADR model yet. Run `noterep adr train` first.")
    return warehouse.state.adr


def load_reader(warehouse: Warehouse, precision: Precision) -> Reader:
    model = trained_model(warehouse)
    classifier = PairClassifier.load(
        {name: warehouse.read(encoder_table(name)) for name in model.encoder_tables}
    )
    return Reader(classifier, tuple(model.questions), model.paragraph_sentences, precision)


def load_causality(warehouse: Warehouse) -> "Causality | None":
    if (rest := trained_model(warehouse).causality) is None:
        return None
    from noterep.adr.causality import Causality

    return Causality.load(warehouse.read(ADR_CAUSALITY).sort_by("ngram"), rest)
