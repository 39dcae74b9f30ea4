"""Cohorts that follow from a rule: one `(patient_id, index_time)` for each patient."""

from datetime import datetime, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def at_last_note(notes: DataFrame) -> DataFrame:
    return _current(notes).groupBy("patient_id").agg(F.max("available_time").alias("index_time"))


def on_date(notes: DataFrame, index_time: datetime) -> DataFrame:
    """Only the patients who had a note by then: that the others would come was not yet known."""
    now = F.lit(index_time)
    known = notes.where(
        ~F.col("deleted")
        & (F.col("available_time") <= now)
        & F.coalesce(F.col("replaced_at") > now, F.lit(True))
    )
    return known.select("patient_id", now.alias("index_time")).distinct()


def before_record_end(notes: DataFrame, events: DataFrame, horizon: timedelta) -> DataFrame:
    """The eras of Dubois et al.: the last `horizon` of each record gives its labels."""
    entries = _current(notes).select(
        "patient_id", F.col("note_time").alias("time"), F.lit(True).alias("is_note")
    )
    entries = entries.union(events.select("patient_id", "event_time", F.lit(False)))
    ends = entries.groupBy("patient_id").agg(F.max("time").alias("end"), F.max("is_note").alias("has_note"))
    # In microseconds, because Spark's own arithmetic on days follows the session's zone.
    index_time = F.timestamp_micros(F.unix_micros("end") - horizon // timedelta(microseconds=1))
    return ends.where("has_note").select("patient_id", index_time.alias("index_time"))


def _current(notes: DataFrame) -> DataFrame:
    return notes.where(F.col("replaced_at").isNull() & ~F.col("deleted"))
