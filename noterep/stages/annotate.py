"""Notes in, mentions and tokens out, by either annotator."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import pyarrow as pa
from pyspark import Broadcast, SparkContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from noterep.config import Config
from noterep.errors import without_data
from noterep.stages.spark_nlp import PREFIX, run_pipeline
from noterep.text import saved
from noterep.text.annotator import Annotator
from noterep.text.chunks import to_mentions
from noterep.text.mentions import MENTION, distinct_tokens
from noterep.text.pipeline import PipelineAnnotator

AnyAnnotator = Annotator | PipelineAnnotator

_ADDED = pa.schema({"mentions": pa.list_(MENTION), "tokens": pa.list_(pa.string())})
_in_this_worker: dict[str, Annotator] = {}  # Spark forgets a broadcast as soon as one task goes without it


def build_annotator(config: Config) -> AnyAnnotator:
    dictionary = Annotator.from_config(config.lexicon, config.context)
    return PipelineAnnotator.from_config(config.annotator, dictionary) if config.annotator else dictionary


def load_annotator(data: bytes) -> AnyAnnotator:
    arrays = saved.unpack(data)
    return (
        PipelineAnnotator.from_arrays(arrays) if "pipeline_files" in arrays else Annotator.from_arrays(arrays)
    )


def annotate(notes: DataFrame, annotator: AnyAnnotator) -> DataFrame:
    """Replaces `text` by `mentions` and `tokens`. Other columns and the order of rows stay."""
    kept = [field for field in notes.schema if field.name != "text"]
    names, labels = [field.name for field in kept], None
    if isinstance(annotator, PipelineAnnotator):
        notes, labels = run_pipeline(notes, annotator), annotator.outputs.labels
        annotator = annotator.dictionary
    fingerprint, shipped = annotator.fingerprint, _broadcast(notes.sparkSession.sparkContext, annotator)

    def annotate_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        dictionary = _received(fingerprint, shipped)
        with without_data():
            for batch in batches:
                if labels is None:
                    mentions = dictionary.annotate_batch(batch["text"])
                else:
                    found = {
                        n.removeprefix(PREFIX): batch[n] for n in batch.schema.names if n.startswith(PREFIX)
                    }
                    mentions = to_mentions(batch["text"].fill_null(""), found, dictionary, labels)
                columns = [*(batch[name] for name in names), mentions, distinct_tokens(mentions)]
                yield pa.record_batch(columns, names=names + _ADDED.names)

    return notes.mapInArrow(annotate_batches, StructType(kept + from_arrow_schema(_ADDED).fields))


@lru_cache(maxsize=4)
def _broadcast(context: SparkContext, annotator: Annotator) -> Broadcast:
    return context.broadcast(annotator)


def _received(fingerprint: str, shipped: Broadcast) -> Annotator:
    if fingerprint not in _in_this_worker:
        _in_this_worker.clear()
        _in_this_worker[fingerprint] = shipped.value
    return _in_this_worker[fingerprint]
