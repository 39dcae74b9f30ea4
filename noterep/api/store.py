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
    """Opens a warehouse for reading. That needs no config, no Java and no write access.

    Args:
        warehouse: its folder, or a URI such as `s3://hospital/warehouse`.
    """
    return Store(absolute_location(os.fspath(warehouse), Path.cwd()))


class Store:
    """A warehouse, as `noterep.open` gives it. Each call reads the last run that was published."""

    def __init__(self, location: str) -> None:
        self.location = open_published(location).location

    def __repr__(self) -> str:
        return f"Store({self.location!r}, feature_sets={self.feature_sets})"

    @property
    def feature_sets(self) -> list[str]:
        """The names of the feature sets that have been fitted."""
        return list(Warehouse(self.location).state.feature_sets)

    def feature_set(self, name: str, version: int | None = None) -> FeatureSet:
        """Opens one version of a feature set.

        Args:
            name: one of `feature_sets`.
            version: the version's number. By default it is the one that is promoted now.
        """
        state = Warehouse(self.location).state
        state.version_of(name, version)
        return FeatureSet(self.location, name, version or state.feature_sets[name].promoted)

    @property
    def cohorts(self) -> list[str]:
        """The names of the stored cohorts. The config's `cohort` is named "default"."""
        return list(Warehouse(self.location).state.cohorts)

    @property
    def models(self) -> list[str]:
        """The names of the risk models that have been trained."""
        return list(Warehouse(self.location).state.models)

    def model(self, name: str) -> "Model":
        """Opens a risk model that `noterep train` has fitted.

        Args:
            name: one of `models`.
        """
        from noterep.api.model import Model
        from noterep.models.trained import info_of

        info_of(Warehouse(self.location).state, name)
        return Model(self.location, name)

    def table(
        self, name: str, *, columns: Sequence[str] | None = None, filters: Any = None, history: bool = False
    ) -> pd.DataFrame:
        """Reads a table into pandas, with its times in the warehouse's zone.

        Args:
            name: the table's name, such as "notes", "mentions" or "adr_cases".
            columns: the columns to read. By default it is all of them.
            filters: as in `pyarrow.parquet.read_table`, such as `[("patient_id", "=", "42")]`. Times in it are in
                the warehouse's zone too.
            history: whether to give every version of the records and every annotator's work, and not only the
                current ones.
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

        Args:
            what: a term, a concept's id, name or standard code, or a list of them.
            descendants: whether to include the concepts below it, as warfarin is below anticoagulant.
            patient_ids: one patient's id or several. By default it is everyone.
            as_of: a time, to search the notes as they were then.
            limit: the most rows to give. Their patients are chosen by a hash of the id.
            snippets: whether to quote the words around each mention. Without them no text is read.
            **flags: columns of the mentions, each with the value or values that it must have, such as
                `negated=False` or `level="high"`.

        Returns:
            A row for each mention, with `patient_id`, `note_id`, `note_time`, `concept_id`, its flags and its
            place.
        """
        query = Query.of(
            what, patient_ids, limit, flags, descendants=descendants, as_of=as_of, snippets=snippets
        )
        return read_consistently(self.location, lambda warehouse: find_mentions(warehouse, query))

    def diff(self, annotator: "Annotator", *, notes: int = SAMPLED_NOTES) -> pd.DataFrame:
        """Gives the mentions that another annotator would gain, lose or change. It writes nothing.

        Args:
            annotator: the one to compare with the warehouse's current one.
            notes: about how many of the current notes to compare them on.

        Returns:
            A row for each such mention, with its note, the `change`, its token `before` and `after`, and its
            `words`.
        """

        def read(warehouse: Warehouse) -> pd.DataFrame:
            sample = sample_notes(warehouse, notes)
            rows = changed_mentions(sample, current_annotator(warehouse), annotator)
            return to_pandas(with_snippets(rows, sample), warehouse.state.timezone)

        return read_consistently(self.location, read)

    def arrow(self, name: str, *, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
        """Streams the rows that `table` gives, for Polars, DuckDB and other readers of Arrow. Times are in UTC.

        The rows are those of the run that is published now, and can be read once.

        Args:
            name: the table's name, such as "notes", "mentions" or "adr_cases".
            columns: the columns to read. By default it is all of them.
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
        """Makes Spark views of the tables, and `NAME_features` and `NAME_latest` of each promoted feature set.

        The views are temporary. They hold the run that is published now, until this is called again.

        Args:
            spark: the session. By default it is the running one, or else a new one.
            prefix: what to put before each view's name.

        Returns:
            The session.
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
