"""`annotate`: gives each annotator that is in use the notes that it has not read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.records import GIVEN, NOTE_FIELDS, NOTE_TOKENS, NOTES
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
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.state import BuiltFrom
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Output

_ADDED = pa.schema({"mentions": pa.list_(MENTION), "tokens": pa.list_(pa.string())})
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


def annotate_all(job: Job[TextSettings]) -> None:
    """Makes the config's annotator the current one, and gives it and every older version's the new notes."""
    state = job.warehouse.state
    if state.last_prose:
        annotator = configured_annotator(job)
        save_annotator(job.warehouse, annotator)
        state.annotator = annotator.fingerprint
        catch_up(job, annotator.fingerprint, annotator)
    else:
        state.annotator = GIVEN
    catch_up_all(job)


def catch_up_all(job: Job[TextSettings]) -> None:
    """Gives the new notes to the current annotator, and to that of every version."""
    catch_up(job, job.warehouse.state.annotator or GIVEN)
    for feature_set in job.warehouse.state.feature_sets.values():
        for version in feature_set.versions.values():
            catch_up(job, version.annotator)


def catch_up(job: Job[TextSettings], fingerprint: str, annotator: AnyAnnotator | None = None) -> None:
    """Writes an annotator's mentions and tokens for the notes that it has not read, by default with its stored copy."""
    warehouse, state = job.warehouse, job.warehouse.state
    done = has_annotated(state, fingerprint)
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
        warehouse.write_each(
            annotate(notes, annotator),
            Output(NOTE_TOKENS, lambda rows: with_columns(rows, annotator=fingerprint, ingested=rows[RUN])),
            Output(MENTIONS, lambda rows: with_columns(_each_mention(rows), annotator=fingerprint)),
        )
    state.record(annotations_of(fingerprint), BuiltFrom(runs={"notes": state.last_prose}))


def annotate(notes: Dataset, annotator: AnyAnnotator) -> Dataset:
    """Replaces `text` by `mentions` and `tokens`. The other columns and the order of the rows stay."""
    schema, labels = pa.schema([*(field for field in notes.schema if field.name != "text"), *_ADDED]), None
    if isinstance(annotator, PipelineAnnotator):
        from noterep.text.spark_nlp import run_pipeline

        notes, labels = run_pipeline(notes, annotator), annotator.outputs.labels
        annotator = annotator.dictionary
    shared = notes.engine.share(annotator)

    def with_mentions(rows: pa.Table) -> pa.Table:
        if labels is None:
            mentions = shared.value.annotate_batch(rows["text"])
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


def _each_mention(notes: pa.Table) -> pa.Table:
    mentions = as_array(notes["mentions"])
    rows = notes.select([*dict(NOTE_FIELDS), "version"]).take(pc.list_parent_indices(mentions))
    return with_columns(rows, **dict(zip(MENTION.names, mentions.flatten().flatten(), strict=True)))
