"""What the population's rows see. The feature sets of one job share it, so nothing in it is computed twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.engine.dataset import Dataset
from noterep.features.base import NoteEncoder, Vocabulary
from noterep.features.cooccurrence import ORDERINGS
from noterep.features.counting import count_cooccurrences, count_tokens
from noterep.features.encodings.stored import save_source
from noterep.features.examples import count_categories, make_examples
from noterep.features.free_text import without_rare_free_text
from noterep.features.kinds import Spec
from noterep.features.settings import FeatureSettings
from noterep.features.versions import COOCCURRENCE, VOCABULARY, read_stripes
from noterep.features.vocabulary import choose_vocabulary
from noterep.features.word_counts import common_words
from noterep.job import Job
from noterep.nn.learner import Learner, Schedule, Trained, Weights
from noterep.nn.train import train_network
from noterep.timeline.codes import DIAGNOSES
from noterep.timeline.histories import Histories, token_ids_of
from noterep.timeline.join import Join, token_bytes
from noterep.warehouse.writer import Output

_BYTES_PER_PAIR = 2  # in the shuffle, after repeated pairs are summed
_ONE_IN = 7  # of a network's patients tells it when to stop
_SEEN_NOTES = pa.schema({"note_id": pa.string(), "tokens": pa.string()})
_SEEN_WITH = {
    "words": pa.schema({"patient_id": pa.string(), "version": pa.int64(), "words": pa.binary()}),
    "codes": pa.schema({"patient_id": pa.string()}),
}


@dataclass
class Fitting:
    """What one feature set has logged."""

    name: str
    curves: dict[str, list[float]] = field(default_factory=dict)
    networks: dict[str, tuple[pa.Array, Weights]] = field(default_factory=dict)  # with their tokens


@dataclass
class Corpora:
    """A job's corpora: one for each choice of tokens, made when a feature set first asks for it."""

    job: Job[FeatureSettings]
    annotator: str
    tokens_of: Callable[[Spec], tuple[str, ...]]  # less those that the site lacks
    population: Callable[[bool], pa.Table]  # its rows, given whether codes are read
    fitting: Fitting = field(default_factory=lambda: Fitting(""))
    _made: dict[tuple[tuple[str, ...], bool], "TrainingCorpus"] = field(default_factory=dict)

    def reading(self, spec: Spec) -> "TrainingCorpus":
        tokens = self.tokens_of(spec)
        key = tokens, spec.learns_diagnoses and "codes" in tokens
        if key not in self._made:
            self._made[key] = TrainingCorpus(self, *key)
        return self._made[key]

    def release(self) -> None:
        for corpus in self._made.values():
            corpus.release()


class TrainingCorpus:
    """The `base.Corpus` of some kinds of token. With `hides_diagnoses`, its vocabulary has none of a GRU's targets."""

    def __init__(self, corpora: Corpora, tokens: tuple[str, ...], hides_diagnoses: bool) -> None:
        self._corpora, self._job = corpora, (job := corpora.job)
        self.seed, self.tokens, self.reading = job.config.seed, tokens, corpora.reading
        self.step, self.say = job.progress.step, job.progress.say
        self.rows = corpora.population("codes" in tokens)
        self._join = Join(job.warehouse, corpora.annotator, job.config.lookback, tokens=tokens)
        self._hides_diagnoses = hides_diagnoses
        self._counted_windows: set[int] = set()

    @property
    def fitting(self) -> Fitting:
        return self._corpora.fitting

    def log_curve(self, name: str, values: list[float]) -> None:
        self.fitting.curves[name] = values

    def log_network(self, trained: Trained) -> None:
        networks = self.fitting.networks
        name = f"gru{len(networks) + 1}" if networks else "gru"  # a concatenation may have several
        networks[name] = self._vocabulary.tokens, trained.weights
        self.fitting.curves |= {f"{name}_{key}": curve for key, curve in trained.curves.items()}

    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def cooccurrence(self, window: int) -> Iterator[tuple[int, bytes]]:
        warehouse = self._job.warehouse
        if window not in self._counted_windows:
            self._count_cooccurrences(window)
            self._counted_windows.add(window)
        return read_stripes(warehouse, warehouse.run, window, self.tokens)

    def notes(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in self._join.windows(self.rows):
            notes = batch.seen_notes().sort_by([("note_id", "ascending"), ("patient_id", "ascending")])
            yield token_ids_of(notes, self._vocabulary.tokens)

    def histories(self, tokens: pa.Array) -> Iterator[Histories]:
        return (
            histories
            for batch in self._join.windows(self.rows)
            for _, histories, _ in batch.histories(tokens)
        )

    def keep_encoder(self, encoder: NoteEncoder) -> str:
        save_source(self._job.warehouse, encoding := encoder.fingerprint, encoder.files())
        return encoding

    def learn_codes(
        self, learner: Callable[[np.ndarray], Learner], max_notes: int, schedule: Schedule
    ) -> Trained:
        job, tokens = self._job, self._vocabulary.tokens
        with job.engine_step("Finding the rows' diagnoses") as engine:
            examples = make_examples(engine, self._join, self._network_rows, tokens, max_notes).keep()
            total, counts = count_categories(examples)
        if not counts.any():
            raise InputError(
                f"{self.fitting.name} learns from diagnoses, and no training row has an ICD-9-CM or ICD-10-CM code "
                "in its lookback. Check `sources.events`."
            )
        self.say(
            f"{self.fitting.name}: the training rows have {(counts > 0).sum()} CCS categories to learn from"
        )
        return train_network(
            job, self.fitting.name, learner((counts + 0.5) / (total + 1)), examples, schedule
        )

    @cached_property
    def _network_rows(self) -> pa.Table:
        """The rows with `validation`. Those come from the population, since no held-out patient may shape a fit."""
        hashes = hash_strings(as_array(self.rows["patient_id"]), 1)  # another seed than the splits'
        patients = np.unique(hashes)
        chosen = patients[: min(-(-len(patients) // _ONE_IN), len(patients) - 1)]
        return with_columns(self.rows, validation=np.isin(hashes, chosen))

    def release(self) -> None:
        """Lets go of the training notes."""
        if "_notes" in vars(self):
            self._notes.release()

    @cached_property
    def _notes(self) -> Dataset:
        schema = pa.unify_schemas(
            [_SEEN_NOTES, *(_SEEN_WITH[kind] for kind in _SEEN_WITH if kind in self.tokens)]
        )
        seen = self._join.map_windows(
            *self._join.sides(self._job.engine, self.rows), lambda each: [each.seen_notes()], schema
        )
        return seen.keep()

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        job, limits, is_of_concepts = self._job, self._job.config.vocabulary, self.tokens == ("concepts",)
        with job.engine_step("Choosing the vocabulary"):
            size = token_bytes(job.warehouse, self.tokens)
            counts, total = count_tokens(self._notes, limits.fewest_notes(self.tokens, 0), size)
            fewest = limits.fewest_notes(self.tokens, total)
            if "codes" in self.tokens:
                counts = without_rare_free_text(counts, self._notes, limits.min_patients)
            if "words" in self.tokens:
                words = common_words(job.warehouse, self._notes, fewest, limits.min_patients, size)
                counts = pa.concat_tables([counts, words])
            for prefix in DIAGNOSES if self._hides_diagnoses else ():
                counts = counts.filter(~pc.starts_with(pc.field("token"), prefix))
            vocabulary = choose_vocabulary(counts, total, fewest, limits.max_notes, self.seed)
            if is_of_concepts:  # words stay in each version's own tables, where erasure finds them
                stored = pa.table({"token": vocabulary.tokens, "n_notes": vocabulary.n_notes})
                job.warehouse.write_in_order(VOCABULARY, stored)
        name = "vocabulary" if is_of_concepts else f"vocabulary of {'+'.join(self.tokens)}"
        job.counts[name] = {
            "training_rows": len(self.rows),
            "training_notes": total,
            "tokens": len(vocabulary.tokens),
        }
        job.progress.say(f"{name}: {len(vocabulary.tokens):,} tokens from {total:,} training notes")
        return vocabulary

    def _count_cooccurrences(self, window: int) -> None:
        job, vocabulary = self._job, self._vocabulary
        size = vocabulary.n_notes.sum() * ORDERINGS * window * _BYTES_PER_PAIR
        with job.engine_step("Counting co-occurrences"):
            stripes = count_cooccurrences(self._notes, vocabulary.tokens, window, self.seed, size)
            labelled = Output(
                COOCCURRENCE, partial(with_columns, tokens="+".join(self.tokens)), about_no_patient=True
            )
            job.warehouse.write_each(stripes, labelled)
        if not any(read_stripes(job.warehouse, job.warehouse.run, window, self.tokens)):
            raise InputError(
                "No training note has two tokens of the vocabulary. Lower `vocabulary.min_notes`, or check the lexicon."
            )
