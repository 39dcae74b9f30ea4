"""Notes in, mentions and tokens out, by either annotator."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from noterep.text.annotator import Annotator
from noterep.text.mentions import distinct_tokens

_ANNOTATIONS = (
    "mentions array<struct<concept_id: string, start: int, end: int, "
    "negated: boolean, family: boolean, uncertain: boolean, cue: string>>, tokens array<string>"
)


def build_annotator(config: Any) -> Annotator:
    return Annotator.from_config(config.lexicon, config.context)


def load_annotator(data: bytes) -> Annotator:
    return Annotator.loads(data)


def annotate(notes: DataFrame, annotator: Annotator) -> DataFrame:
    """Replaces `text` by `mentions` and `tokens`. Other columns and the order of rows stay."""
    shipped = notes.sparkSession.sparkContext.broadcast(annotator)

    def annotate_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            mentions = shipped.value.annotate_batch(batch["text"])
            kept = batch.drop_columns("text")
            yield kept.append_column("mentions", mentions).append_column("tokens", distinct_tokens(mentions))

    added = notes.sparkSession.createDataFrame([], _ANNOTATIONS).schema
    return notes.mapInArrow(annotate_batches, StructType(notes.drop("text").schema.fields + added.fields))
