"""`annotate`: gives each annotator that is in use the notes that it has not read."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.records import GIVEN, NOTE_FIELDS, NOTE_TOKENS, NOTE_WORDS, NOTES, words_of
from noterep.job import Job
from noterep.text.annotator import Annotator
from noterep.text.chunks import to_mentions
from noterep.text.mentions import MENTION, distinct_tokens
from noterep.text.pipeline import OUTPUT_PREFIX, PipelineAnnotator
from noterep.text.settings import TextSettings
from noterep.text.stored import (
    MENTIONS,
    AnyAnnotator,
    annotations_of,
    has_annotated,
    save_annotator,
    stored_annotator,
)
from noterep.text.words import distinct_words
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.state import BuiltFrom, State
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Output

_ADDED = pa.schema({"mentions": pa.list_(MENTION), "tokens": pa.list_(pa.string())})
_WORDS = pa.field("words", pa.binary())
_SAMPLED_NOTES = 2000
_SPARK_NLP = "Spark NLP"
_SLOWNESS = 20  # of a pipeline, as a number of bytes that it must be taken to have for each stored one


def build_annotator(config: TextSettings) -> AnyAnnotator:
    dictionary = Annotator.from_config(config.lexicon, config.context)
    return PipelineAnnotator.from_config(config.annotator, dictionary) if config.annotator else dictionary


def configured_annotator(job: Job[TextSettings]) -> AnyAnnotator:
    expect_annotation(job)
    return job.once("annotator", lambda: build_annotator(job.config))


def expect_annotation(job: Job[TextSettings]) -> None:
    """Tells the job if its annotator will need Spark."""
    if job.config.annotator:
        job.engines.require_spark(_SPARK_NLP, classic=True)


def annotate_all(job: Job[TextSettings], *, words: bool = False) -> None:
    """Makes the config's annotator the current one, and gives it and every older version's the new notes.

    `words` asks for the current annotator's words even if no version reads them yet.
    """
    state = job.warehouse.state
    if state.last_prose:
        annotator = configured_annotator(job)
        save_annotator(job.warehouse, annotator)
        state.annotator = annotator.fingerprint
        catch_up(job, annotator.fingerprint, annotator, words=words)
    else:
        state.annotator = GIVEN
    catch_up_all(job)


def catch_up_all(job: Job[TextSettings]) -> None:
    """Gives the new notes to the current annotator, and to that of every version."""
    catch_up(job, job.warehouse.state.annotator or GIVEN)
    for feature_set in job.warehouse.state.feature_sets.values():
        for version in feature_set.versions.values():
            catch_up(job, version.annotator)


def catch_up(
    job: Job[TextSettings], fingerprint: str, annotator: AnyAnnotator | None = None, *, words: bool = False
) -> None:
    """Writes an annotator's mentions and tokens for the notes that it has not read, by default with its stored copy.

    It writes their words too if a version reads those, or if `words` asks for them.
    """
    warehouse, state = job.warehouse, job.warehouse.state
    words = words or _are_words_read(state, fingerprint)
    tables = {NOTE_TOKENS: fingerprint, MENTIONS: fingerprint} | (
        {NOTE_WORDS: words_of(fingerprint)} if words else {}
    )
    done = min(has_annotated(state, name) for name in tables.values())
    if fingerprint == GIVEN or done >= state.last_prose:
        return
    annotator = annotator or stored_annotator(warehouse, fingerprint)
    is_pipeline = isinstance(annotator, PipelineAnnotator)
    engine = job.engines.spark(_SPARK_NLP, classic=True) if is_pipeline else job.engine
    with job.progress.step("Annotating"):
        is_new = (pc.field(RUN) > done) & pc.field("text").is_valid() & ~pc.field("deleted")
        notes = warehouse.scan(engine, NOTES, [*dict(NOTE_FIELDS), "version", RUN, "text"], is_new)
        if is_pipeline:  # even one file is worth sharing out
            notes = by_patient(notes, _SLOWNESS * warehouse.stored_bytes(NOTES, done))
        outputs = (
            Output(table, partial(_unwritten, table == MENTIONS, name, has_annotated(state, name)))
            for table, name in tables.items()
        )
        warehouse.write_each(annotate(notes, annotator, words=words), *outputs)
    for name in tables.values():
        state.record(annotations_of(name), BuiltFrom(runs={"notes": state.last_prose}))


def annotate(notes: Dataset, annotator: AnyAnnotator, *, words: bool = False) -> Dataset:
    """Replaces `text` by `mentions`, `tokens` and, on request, `words`. The other columns and the rows' order stay."""
    schema, labels = (
        pa.schema([*(field for field in notes.schema if field.name != "text"), *_ADDED, *[_WORDS] * words]),
        None,
    )
    if isinstance(annotator, PipelineAnnotator):
        from noterep.text.spark_nlp import run_pipeline

        notes, labels = run_pipeline(notes, annotator), annotator.outputs.labels
        annotator = annotator.dictionary
    shared = notes.engine.share(annotator)

    def with_mentions(rows: pa.Table) -> pa.Table:
        found_mentions, found_words = [pa.array([], pa.list_(MENTION))], [pa.array([], pa.binary())]
        for reading in shared.value.read(rows["text"]) if labels is None or words else ():
            found_mentions.append(shared.value.mentions_of(reading))
            if words:
                found_words.append(distinct_words(reading))
        if words:
            rows = with_columns(rows, words=pa.chunked_array(found_words))
        if labels is None:
            mentions = pa.concat_arrays(found_mentions)
        else:
            outputs = [name for name in rows.column_names if name.startswith(OUTPUT_PREFIX)]
            found = {name.removeprefix(OUTPUT_PREFIX): as_array(rows[name]) for name in outputs}
            mentions = to_mentions(as_array(rows["text"]).fill_null(""), found, shared.value, labels)
        return with_columns(rows, mentions=mentions, tokens=distinct_tokens(mentions))

    return notes.map(with_mentions, schema)


def about_concepts(config: TextSettings, texts: Column) -> str:
    """Says how many concepts the lexicon finds in some of these notes."""
    texts = texts.take(np.arange(0, len(texts), -(-len(texts) // _SAMPLED_NOTES)))
    mentions = Annotator.from_config(config.lexicon, config.context).annotate_batch(texts)
    found = pc.list_value_length(mentions).to_numpy()
    return (
        f"{np.mean(found == 0):.1%} of {len(found):,} notes have no concept; the median note has "
        f"{np.median(found):,.0f} mentions{' (by the lexicon, without Spark NLP)' if config.annotator else ''}"
    )


def _are_words_read(state: State, fingerprint: str) -> bool:
    return any(
        version.annotator == fingerprint and "words" in version.tokens
        for feature_set in state.feature_sets.values()
        for version in feature_set.versions.values()
    )


def _unwritten(by_mention: bool, annotator: str, done: int, notes: pa.Table) -> pa.Table:
    """Gives a table's rows for the notes that came after the run `done`. Words may be behind the mentions."""
    if done:
        notes = notes.filter(pc.field(RUN) > done)
    rows = _each_mention(notes) if by_mention else with_columns(notes, ingested=notes[RUN])
    return with_columns(rows, annotator=annotator)


def _each_mention(notes: pa.Table) -> pa.Table:
    mentions = as_array(notes["mentions"])
    rows = notes.select([*dict(NOTE_FIELDS), "version"]).take(pc.list_parent_indices(mentions))
    return with_columns(rows, **dict(zip(MENTION.names, mentions.flatten().flatten(), strict=True)))
