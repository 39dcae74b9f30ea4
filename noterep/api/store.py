"""A warehouse, from a notebook."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from noterep.api.feature_set import FeatureSet
from noterep.api.find import Query, find_mentions
from noterep.api.pandas import Patients, to_pandas
from noterep.api.tables import read_public_table
from noterep.core.errors import InputError
from noterep.core.paths import absolute_location
from noterep.public_tables import public_table
from noterep.text.comparing import SAMPLED_NOTES, changed_mentions, sample_notes, with_snippets
from noterep.text.stored import current_annotator
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse, open_published

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from noterep.api.model import Model
    from noterep.text.annotator import Annotator


def open(warehouse: str | os.PathLike[str]) -> "Store":
    return Store(absolute_location(os.fspath(warehouse), Path.cwd()))


class Store:
    def __init__(self, location: str) -> None:
        self.location = open_published(location).location

    def __repr__(self) -> str:
        return f"Store({self.location!r}, feature_sets={self.feature_sets})"

    @property
    def feature_sets(self) -> list[str]:
        return list(Warehouse(self.location).state.feature_sets)

    def feature_set(self, name: str, version: int | None = None) -> FeatureSet:
        """Opens a feature set at its promoted version, or at the one that is named."""
        state = Warehouse(self.location).state
        state.version_of(name, version)
        return FeatureSet(self.location, name, version or state.feature_sets[name].promoted)

    @property
    def cohorts(self) -> list[str]:
        return list(Warehouse(self.location).state.cohorts)

    @property
    def models(self) -> list[str]:
        return list(Warehouse(self.location).state.models)

    def model(self, name: str) -> "Model":
        """Opens a model that `noterep train` has fitted."""
        from noterep.api.model import Model
        from noterep.models.trained import info_of

        info_of(Warehouse(self.location).state, name)
        return Model(self.location, name)

    def table(
        self, name: str, *, columns: Sequence[str] | None = None, filters: Any = None, history: bool = False
    ) -> pd.DataFrame:
        """Reads a table: current note versions and the current annotator's work, or with `history` all of them.

        `filters` is as in `pyarrow.parquet.read_table`. Times in it, and in the result, are in the warehouse's zone.
        """
        return read_consistently(
            self.location, lambda warehouse: read_public_table(warehouse, name, columns, filters, history)
        )

    def concepts(self) -> pd.DataFrame:
        """Gives the current lexicon's concepts as a table: concept_id, name, group, parents and codes."""
        return read_consistently(self.location, current_annotator).concepts()

    def find(
        self,
        what: str | int | Iterable[str | int],
        *,
        descendants: bool = True,
        patient_ids: Patients = None,
        as_of: str | date | None = None,
        limit: int | None = None,
        snippets: bool = True,
        **flags: Any,
    ) -> pd.DataFrame:
        """Finds the mentions of a concept in the current notes, in order of patient, time and place in the note.

        `what` is a term, a concept's id, name or standard code, or a list of them. `descendants=False` leaves out the
        concepts below it. `patient_ids` is one id or several. `as_of` searches the notes as they were at that time.
        `limit` keeps the first rows, and `snippets=False` reads no text. Any other keyword names a column of the
        mentions and the value or values that it must have, such as `negated=False` or `level="high"`.
        """
        query = Query.of(
            what, patient_ids, limit, flags, descendants=descendants, as_of=as_of, snippets=snippets
        )
        return read_consistently(self.location, lambda warehouse: find_mentions(warehouse, query))

    def diff(self, annotator: "Annotator", *, notes: int = SAMPLED_NOTES) -> pd.DataFrame:
        """Gives the mentions that `annotator` would gain, lose or change, beside the warehouse's current one.

        `notes` is about how many of the current notes to compare them on. It writes nothing.
        """

        def read(warehouse: Warehouse) -> pd.DataFrame:
            sample = sample_notes(warehouse, notes)
            rows = changed_mentions(sample, current_annotator(warehouse), annotator)
            return to_pandas(with_snippets(rows, sample), warehouse.state.timezone)

        return read_consistently(self.location, read)

    def arrow(self, name: str, *, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
        """Streams the rows that `table` gives, for Polars, DuckDB and other readers of Arrow. Times are in UTC.

        The rows are those of the run that is published now, and can be read once.
        """
        rows = read_consistently(
            self.location, lambda warehouse: public_table(warehouse.state, name).stream(warehouse, columns)
        )

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                yield from rows
            except FileNotFoundError:  # some rows are handed over already, so this cannot start again
                raise InputError(
                    f"Files of {name} were removed while it was read, as `erase` and `drop` do. Read it again."
                ) from None

        return pa.RecordBatchReader.from_batches(rows.schema, batches())

    def register_views(self, spark: "SparkSession | None" = None, *, prefix: str = "") -> "SparkSession":
        """Makes temporary views of the tables, and `NAME_features` and `NAME_latest` of each promoted feature set.

        They hold the run that is published now, until this is called again. It gives the session, which it starts if
        there is none.
        """
        from noterep.api.spark import current_frames
        from noterep.engine.choice import engine_on
        from noterep.engine.session import spark_session
        from noterep.engine.spark import quoted

        engine = engine_on(spark := spark or spark_session())
        frames = read_consistently(self.location, lambda warehouse: dict(current_frames(warehouse, engine)))
        for name, frame in frames.items():
            frame.createOrReplaceTempView(quoted(prefix + name))
        return spark
