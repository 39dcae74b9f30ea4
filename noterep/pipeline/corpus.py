"""What the training rows see. The feature sets of one job share it, so nothing in it is computed twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.arrays import with_columns
from noterep.cohort.windows import Windows
from noterep.errors import InputError
from noterep.pipeline.job import Job
from noterep.pipeline.networks import train_network
from noterep.representations.base import Histories, Vocabulary
from noterep.representations.cooccurrence import ORDERINGS
from noterep.representations.vocabulary import choose_vocabulary
from noterep.session import partitions_for, with_settings
from noterep.stages import counting, examples, windows
from noterep.stages.arrow import to_arrow, to_spark
from noterep.tokens import look_up
from noterep.training.learner import Learner, Schedule, Trained, Weights
from noterep.warehouse import frames
from noterep.warehouse.models import read_stripes, write_in_order
from noterep.warehouse.patients import read_windows
from noterep.warehouse.tables import RUN

_BYTES_PER_PAIR = 2  # in the shuffle, after repeated pairs are summed
# Spark 3.5 caps a batch by rows alone, and a stripe can take megabytes.
_STRIPE_BATCHES = {"spark.sql.execution.arrow.maxRecordsPerBatch": 2000}


@dataclass
class Fitting:
    """What one feature set has logged."""

    name: str
    curves: dict[str, list[float]] = field(default_factory=dict)
    networks: dict[str, Weights] = field(default_factory=dict)


class TrainingCorpus:
    def __init__(self, job: Job, annotator: str) -> None:
        self.seed = job.config.seed
        self.step, self.say = job.progress.step, job.progress.say
        self.fitting = Fitting("")
        self.rows = job.warehouse.read("cohort", ["patient_id", "index_time"], pc.field("split") == "train")
        if len(self.rows) == 0:
            raise InputError("The cohort has no training patients.")
        self._job, self._annotator = job, annotator
        self._counted_windows: set[int] = set()

    def log_curve(self, name: str, values: list[float]) -> None:
        self.fitting.curves[name] = values

    def log_network(self, trained: Trained) -> None:
        networks = self.fitting.networks
        name = f"gru{len(networks) + 1}" if networks else "gru"  # a concatenation may have several
        networks[name] = trained.weights
        self.fitting.curves |= {f"{name}_{key}": curve for key, curve in trained.curves.items()}

    def rows_seen(self) -> pa.Table:
        """By the feature set that is being fitted. A network's last epoch was chosen on the validation rows."""
        return self._network_rows.select(self.rows.column_names) if self.fitting.networks else self.rows

    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def cooccurrence(self, window: int) -> Iterator[tuple[int, bytes]]:
        warehouse = self._job.warehouse
        if window not in self._counted_windows:
            self._count_cooccurrences(window)
            self._counted_windows.add(window)
        return read_stripes(warehouse, warehouse.run, window)

    def notes(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in self._windows():
            notes = batch.seen_notes().sort_by([("note_id", "ascending"), ("patient_id", "ascending")])
            yield look_up(notes["tokens"], self._vocabulary.tokens)

    def histories(self, tokens: pa.Array) -> Iterator[Histories]:
        return (histories for batch in self._windows() for _, histories, _ in batch.histories(tokens))

    def learn_codes(
        self, learner: Callable[[np.ndarray], Learner], max_notes: int, schedule: Schedule
    ) -> Trained:
        job, tokens = self._job, self._vocabulary.tokens
        rows = to_spark(job.spark, self._network_rows)
        with self.step("Finding the rows' diagnoses"):
            coded = examples.with_diagnoses(rows, frames.read_frame(job.warehouse, job.spark, "events"))
            frame = job.keep(
                examples.make_examples(coded, self._notes_of(rows), tokens, max_notes, *self._joining)
            )
            total, counts = examples.count_categories(frame)
        if not counts.any():
            raise InputError(
                f"{self.fitting.name} learns from diagnoses, and no training row has an ICD-9-CM or ICD-10-CM code "
                "in its lookback. Check `sources.events`."
            )
        self.say(
            f"{self.fitting.name}: the training rows have {(counts > 0).sum()} CCS categories to learn from"
        )
        return train_network(job, self.fitting.name, learner((counts + 0.5) / (total + 1)), frame, schedule)

    @cached_property
    def _network_rows(self) -> pa.Table:
        rows = self._job.warehouse.read("cohort", where=pc.field("split") != "test")
        return with_columns(
            rows.select(self.rows.column_names), validation=pc.equal(rows["split"], "validation")
        )

    def _notes_of(self, rows: DataFrame) -> DataFrame:
        job = self._job
        return windows.of_patients_in(frames.read_tokens(job.warehouse, job.spark, self._annotator), rows)

    @property
    def _joining(self) -> tuple[timedelta, int]:
        """The lookback, and the partitions in which rows meet their notes."""
        job = self._job
        return job.config.cohort.lookback, frames.token_partitions(job.warehouse, job.spark)

    def _windows(self) -> Iterator[Windows]:
        return read_windows(self._job.warehouse, self.rows, self._annotator, self._job.config.cohort.lookback)

    @cached_property
    def _notes(self) -> DataFrame:
        rows = to_spark(self._job.spark, self.rows)
        return self._job.keep(windows.seen_notes(rows, self._notes_of(rows), *self._joining))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        job, notes = self._job, self._notes
        with self.step("Choosing the vocabulary"):
            wanted = F.col("token").isNull() | (F.col("n_notes") >= job.config.vocabulary.min_notes)
            counts = to_arrow(counting.count_tokens(notes).where(wanted))
            is_total = pc.field("token").is_null()
            total = pc.sum(counts.filter(is_total)["n_notes"]).as_py() or 0
            vocabulary = choose_vocabulary(counts.filter(~is_total), total, job.config.vocabulary, self.seed)
            write_in_order(
                job.warehouse,
                "vocabulary",
                pa.table({"token": vocabulary.tokens, "n_notes": vocabulary.n_notes}),
            )
        job.counts["vocabulary"] = {
            "training_rows": len(self.rows),
            "training_notes": total,
            "tokens": len(vocabulary.tokens),
        }
        job.progress.say(f"vocabulary: {len(vocabulary.tokens):,} tokens from {total:,} training notes")
        return vocabulary

    def _count_cooccurrences(self, window: int) -> None:
        job, vocabulary = self._job, self._vocabulary
        size = vocabulary.n_notes.sum() * ORDERINGS * window * _BYTES_PER_PAIR
        partitions = partitions_for(job.spark, size)
        with self.step("Counting co-occurrences"), with_settings(job.spark, _STRIPE_BATCHES):
            stripes = counting.count_cooccurrences(
                self._notes, vocabulary.tokens, window, self.seed, partitions
            )
            job.write(
                "cooccurrence", stripes.withColumn("window", F.lit(window)), size, about_no_patient=True
            )
        if job.warehouse.dataset("cooccurrence").count_rows(filter=pc.field(RUN) == job.warehouse.run) == 0:
            raise InputError(
                "No training note has two tokens of the vocabulary. Lower `vocabulary.min_notes`, or check the lexicon."
            )
