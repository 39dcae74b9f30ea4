"""One version of a feature set, from a notebook."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from noterep.api.pandas import from_pandas, to_pandas, vector_cells
from noterep.core.arrays import TIME, to_lists, with_columns
from noterep.core.errors import InputError
from noterep.core.threads import map_in_threads
from noterep.features.base import Representation
from noterep.features.cooccurrence import Cells, count_unit
from noterep.features.latest import COLUMNS, current_vectors, refreshed_as_of
from noterep.features.vectors import featurize, vector_fields
from noterep.features.versions import join_of, load_model, read_stripes, read_vocabulary, version_table
from noterep.ingest.merges import Merges
from noterep.ingest.records import GIVEN, NOTES
from noterep.ingest.values import tidy
from noterep.text.stored import has_annotated
from noterep.timeline.join import Join
from noterep.timeline.rows import BY_KEYS, KEYS, read_keys
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import Version
from noterep.warehouse.tables import of_patients

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Patients = Iterable[Any] | str | int | None  # None is everyone


class FeatureSet:
    def __init__(self, location: str, name: str, version: int) -> None:
        self.name, self.version = name, version
        self._location = location

    def __repr__(self) -> str:
        return f"FeatureSet({self.name!r}, version={self.version})"

    @property
    def info(self) -> Version:
        """The data, config and code that made it."""
        return self._info(Warehouse(self._location))

    @property
    def tokens(self) -> list[str]:
        """The tokens that it knows. For `bow` they name the vector's columns."""
        return self._model.tokens.to_pylist()

    def features(self, patient_ids: Patients = None) -> pd.DataFrame:
        """Reads the stored vectors: one row for each cohort row, by patient and time.

        Naming patients reads little more than their rows.
        """
        return self._read("features", "featurize", _only(patient_ids))

    def latest(self, patient_ids: Patients = None) -> pd.DataFrame:
        """Reads the current vectors: one row for each patient with a note, as of the last refresh."""
        where = _only(patient_ids)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            self._info(warehouse)  # for its message, if this version was dropped
            if (as_of := refreshed_as_of(warehouse.state, self.name, self.version)) is None:
                raise InputError(
                    f"{self.name} v{self.version} has no current vectors yet. Run `noterep refresh`."
                )
            rows = current_vectors(version_table(self.name, self.version, "latest")).read(
                warehouse, COLUMNS, where
            )
            rows = rows.add_column(1, "index_time", pa.repeat(pa.scalar(as_of, TIME), len(rows)))
            return _in_order(rows, warehouse.state.timezone)

        return read_consistently(self._location, read)

    def explain(self, patient_id: str, index_time: Any, *, weights: Any = None) -> pd.DataFrame:
        """Gives each token's `contribution` to `weights @ vector`, largest first, with the notes that have it.

        Without weights it is the token's share of the vector's squared length.
        """
        from noterep.api.explain import explain_row

        warehouse = Warehouse(self._location)
        row = read_keys(
            [from_pandas(pd.Series([key])) for key in (patient_id, index_time)], warehouse.state.timezone
        )
        row = with_columns(row, patient_id=Merges.stored(warehouse).follow(row["patient_id"]))
        return explain_row(self._model, next(self._join(warehouse).windows(row)), weights)

    def nearest(self, token: str, k: int = 10) -> pd.DataFrame:
        """Finds the `k` tokens whose concept vectors are most similar to this token's, by cosine."""
        from noterep.api.explain import nearest_tokens

        return nearest_tokens(self._model, token, k)

    def training_rows(self) -> pd.DataFrame:
        """Reads the cohort rows that this version was fitted on."""
        return self._read("training_rows", "fit")

    def concept_vectors(self) -> pd.DataFrame:
        table = pa.table({"token": self._model.tokens, "vector": to_lists(self._model.concept_vectors())})
        return to_pandas(table.sort_by("token"), "UTC")

    def cooccurrence(self) -> tuple[list[str], csr_array]:
        """Gives the tokens, and the symmetric matrix of counts that GloVe was trained on."""
        warehouse = Warehouse(self._location)
        info = self._info(warehouse)
        if "window" not in info.spec:
            raise InputError(f"{self.name} was not trained on co-occurrences.")
        tokens, parts = read_vocabulary(warehouse, info.run)["token"].to_pylist(), []
        for stripe, packed in read_stripes(warehouse, info.run, info.spec["window"]):
            cells = Cells.unpack(packed)
            parts.append(
                (cells.counts / count_unit(info.spec["window"]), *cells.coordinates(stripe, len(tokens)))
            )
        counts, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        upper = coo_array((counts, (rows, columns)), shape=(len(tokens), len(tokens)))
        return tokens, csr_array(upper + upper.T)

    def at(self, cohort: "pd.DataFrame | DataFrame", *, run: int | None = None) -> Any:
        """Computes each row's vector at its index time, and gives the cohort with `n_notes` and `vector` added.

        `run` uses only the notes that were stored by that run.
        """
        if missing := [name for name in KEYS if name not in cohort.columns]:
            raise InputError(f"The cohort has no column {', '.join(missing)}.")
        warehouse = Warehouse(self._location)
        join, model = self._join(warehouse, run), self._model
        if not isinstance(cohort, pd.DataFrame):
            from noterep.api.spark import vectors_at

            return vectors_at(cohort, join, model)
        rows = read_keys([from_pandas(cohort[name]) for name in KEYS], warehouse.state.timezone)
        patients = Merges.stored(warehouse).follow(rows["patient_id"])
        rows = with_columns(rows, patient_id=patients, position=np.arange(len(rows)))
        parts = map_in_threads(lambda windows: list(featurize(windows, model)), join.windows(rows))
        nothing = pa.schema([*rows.schema, *vector_fields(model)]).empty_table()
        found = pa.concat_tables([nothing, *chain.from_iterable(parts)])
        order = np.argsort(found["position"].to_numpy())
        return cohort.assign(
            n_notes=found["n_notes"].to_numpy()[order], vector=vector_cells(found["vector"])[order]
        )

    @cached_property
    def _model(self) -> Representation:
        return load_model(Warehouse(self._location), self.name, self.version)

    def _info(self, warehouse: Warehouse) -> Version:
        return warehouse.state.version_of(self.name, self.version)

    def _join(self, warehouse: Warehouse, run: int | None = None) -> Join:
        """Joins rows to the notes that are annotated. The others are not here yet, and neither is what they replace."""
        state, version = warehouse.state, self._info(warehouse)
        if run is not None and run < (repaired := state.tables[NOTES].since):
            raise InputError(
                f"The notes were stored anew in run {repaired}, so those of run {run} are not there."
            )
        done = has_annotated(state, version.annotator)
        if version.annotator == GIVEN or done >= min(state.last_prose, run or state.last_prose):
            return join_of(warehouse, version, run)
        if run is None and done >= has_annotated(state, state.annotator or GIVEN):
            return join_of(warehouse, version, done)
        raise InputError(
            f"Some notes are newer than the annotations of {self.name} v{self.version}. Run `noterep annotate`."
        )

    def _read(self, table: str, command: str, where: pc.Expression | None = None) -> pd.DataFrame:
        name = version_table(self.name, self.version, table)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            self._info(warehouse)  # for its message, if this version was dropped
            if not warehouse.has(name):
                raise InputError(f"{self.name} v{self.version} has no {table} yet. Run `noterep {command}`.")
            return _in_order(warehouse.read(name, where=where), warehouse.state.timezone)

        return read_consistently(self._location, read)


def _in_order(rows: pa.Table, timezone: str) -> pd.DataFrame:
    """Turns rows into a frame in order of patient and time. It sorts in pandas, where that copies no vector."""
    order = pc.sort_indices(rows, BY_KEYS)
    return to_pandas(rows, timezone).iloc[order.to_numpy()].reset_index(drop=True)


def _only(patient_ids: Patients) -> pc.Expression | None:
    if patient_ids is None:
        return None
    if isinstance(patient_ids, pd.DataFrame):
        raise InputError('Give the ids themselves, such as cohort["patient_id"].')
    ids = (
        [*patient_ids]
        if isinstance(patient_ids, Iterable) and not isinstance(patient_ids, str)
        else [patient_ids]
    )
    return of_patients(tidy(from_pandas(pd.Series(ids))).drop_null())
