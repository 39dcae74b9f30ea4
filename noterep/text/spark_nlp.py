"""Runs a saved Spark NLP pipeline. It is loaded in Java alone, so any stage on the class path will do."""

import atexit
from contextlib import ExitStack, suppress
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from noterep.core.errors import InputError
from noterep.core.locations import for_hadoop
from noterep.core.scratch import scratch_folder
from noterep.engine.dataset import Dataset
from noterep.engine.spark import SparkEngine
from noterep.text.pipeline import OUTPUT_PREFIX, PipelineAnnotator, read_folder, write_folder

_SCRATCH = "spark.noterep.scratch"
_TYPE_OF_OUTPUT = {"chunks": "chunk", "assertions": "assertion", "concepts": "entity"}
_loaded: dict[tuple[str, str], list[Any]] = {}  # by application and fingerprint


def run_pipeline(rows: Dataset, annotator: PipelineAnnotator) -> Dataset:
    """Runs the pipeline on notes, and adds a column of (begin, end, result) lists for each kind of output it has."""
    engine = rows.engine
    assert isinstance(engine, SparkEngine)
    spark, notes = engine.session, engine.to_frame(rows)
    key = spark.sparkContext.applicationId, annotator.fingerprint
    if key not in _loaded:
        _loaded[key] = _load_stages(spark, annotator)
    stages = _loaded[key]
    assembler = next(stage for stage in stages if _name(stage) == "DocumentAssembler")

    # The notes' columns ride in a struct, so that no name clashes with one of the pipeline's.
    text = F.coalesce("text", F.lit("")).alias(assembler.getInputCol())
    frame = notes.select(F.struct(notes["*"]).alias(OUTPUT_PREFIX), text)._jdf
    for stage in stages:
        frame = stage.transform(frame)
    annotated = DataFrame(frame, spark)
    outputs = [
        F.transform(
            annotated[column], lambda a: F.struct(*(a[f].alias(f) for f in ("begin", "end", "result")))
        ).alias(OUTPUT_PREFIX + kind)
        for kind, column in _output_columns(annotated, annotator).items()
    ]
    return engine.from_frame(annotated.select(f"{OUTPUT_PREFIX}.*", *outputs))


def _name(stage: Any) -> str:
    return stage.getClass().getSimpleName()


def _output_columns(annotated: DataFrame, annotator: PipelineAnnotator) -> dict[str, str]:
    """Chooses the column for each kind of output: the one that the config names, or else the last of its type."""
    last_of_type = {field.metadata.get("annotatorType"): field.name for field in annotated.schema}
    columns = {}
    for kind, annotator_type in _TYPE_OF_OUTPUT.items():
        column = getattr(annotator.outputs, kind) or last_of_type.get(annotator_type)
        if column in annotated.columns:
            columns[kind] = column
        elif column or kind == "chunks":
            present = ", ".join(name for name in annotated.columns if name != OUTPUT_PREFIX)
            raise InputError(f"annotator: set `{kind}` to one of the pipeline's columns: {present}.")
    return columns


def _load_stages(spark: SparkSession, annotator: PipelineAnnotator) -> list[Any]:
    java: Any = spark._jvm
    try:
        model = java.org.apache.spark.ml.PipelineModel.load(_readable_location(spark, annotator))
    except Py4JJavaError as error:
        cause = error.java_exception
        if _name(cause) not in ("ClassNotFoundException", "NoClassDefFoundError"):
            raise
        raise InputError(
            f"The Spark NLP pipeline needs the class {cause.getMessage()}. Add its jar, as in "
            "spark: {spark.jars.packages: 'com.johnsnowlabs.nlp:spark-nlp_2.12:5.5.3'}."
        ) from None
    return [stage for stage in model.stages() if _name(stage) != "Finisher"]  # it would drop the offsets


def _readable_location(spark: SparkSession, annotator: PipelineAnnotator) -> str:
    """Gives a folder from which Spark can load the pipeline.

    That is the pipeline's own while it is unchanged; after that, the annotator's copy, which this writes out.
    """
    location = annotator.location
    with suppress(InputError):
        if read_folder(location) == annotator.files:
            return for_hadoop(location)
    if scratch := spark.conf.get(_SCRATCH, None):
        location = f"{scratch.rstrip('/')}/{annotator.fingerprint}"
    elif str(spark.sparkContext.master).startswith("local"):
        atexit.register((until_exit := ExitStack()).close)
        location = str(until_exit.enter_context(scratch_folder()))
    else:
        raise InputError(
            f"The Spark NLP pipeline at {location} has changed, and an older version needs the copy it kept. "
            f"Set {_SCRATCH} to a folder or URI that every executor can read."
        )
    write_folder(location, annotator.files)
    return for_hadoop(location)
