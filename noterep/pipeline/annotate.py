"""`annotate`: gives each annotator that is in use the notes that it has not read."""

from typing import Any

from noterep.errors import InputError
from noterep.pipeline.job import Job
from noterep.warehouse.models import save_annotator, stored_annotator
from noterep.warehouse.tables import GIVEN, RUN, annotator_table

_MENTION_BYTES_PER_STORED_BYTE = 20


def annotate(job: Job) -> None:
    """With the config's annotator, which becomes the current one, and with that of every older version."""
    _use_configured_annotator(job)
    catch_up_all(job)


def catch_up_all(job: Job) -> None:
    catch_up(job, job.warehouse.state.annotator or GIVEN)
    for name, feature_set in job.warehouse.state.feature_sets.items():
        for number, version in feature_set.versions.items():
            try:
                catch_up(job, version.annotator)
            except InputError as error:  # an earlier release's annotator must not block its replacement
                job.progress.say(f"{name} v{number} cannot take new notes: {error}")


def _use_configured_annotator(job: Job) -> None:
    warehouse = job.warehouse
    if not warehouse.state.last_prose:
        warehouse.state.annotator = GIVEN
        return
    annotator = job.annotator
    if not warehouse.has(annotator_table(annotator.fingerprint)):
        save_annotator(warehouse, annotator.fingerprint, annotator.dumps())
    warehouse.state.annotator = annotator.fingerprint


def catch_up(job: Job, fingerprint: str) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    done = state.annotated.get(fingerprint, 0)
    if fingerprint == GIVEN or done >= state.last_prose:
        return
    from pyspark.sql import functions as F

    from noterep.session import partitions_for
    from noterep.stages import annotate as stage
    from noterep.text.pipeline import PipelineAnnotator
    from noterep.warehouse import frames

    spark = job.spark
    with job.progress.step("Annotating"):
        annotator: Any = vars(job).get("annotator")
        if annotator is None or annotator.fingerprint != fingerprint:
            annotator = stage.load_annotator(stored_annotator(warehouse, fingerprint))
        notes = frames.read_frame(warehouse, spark, "notes", after_run=done)
        notes = notes.where(F.col("text").isNotNull() & ~F.col("deleted"))
        notes = notes.select(
            "note_id",
            "patient_id",
            "note_time",
            "available_time",
            "version",
            F.col(RUN).alias("ingested"),
            "text",
        )
        size = _MENTION_BYTES_PER_STORED_BYTE * sum(warehouse.data_files("notes", done).values())
        if isinstance(annotator, PipelineAnnotator):  # so slow that even one file is worth sharing out
            notes = frames.by_patient(notes, partitions_for(spark, size))
        annotated = job.keep(stage.annotate(notes, annotator)).withColumn("annotator", F.lit(fingerprint))
        job.write("note_tokens", frames.shaped(annotated, "note_tokens"), size)
        job.write("mentions", frames.shaped(annotated.select("*", F.inline("mentions")), "mentions"), size)
    state.annotated[fingerprint] = state.last_prose
