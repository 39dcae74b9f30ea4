"""Notes that came annotated, in the shape that an annotator gives."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.tokens import FLAGS, SEPARATOR


def split_given(notes: DataFrame) -> DataFrame:
    return notes.withColumn("tokens", F.split("tokens", SEPARATOR))


def given_mentions(notes: DataFrame) -> DataFrame:
    """One mention for each token. There is no text, so there are no offsets or cues."""
    mentions = notes.withColumn("concept_id", F.explode("tokens"))
    for flag in reversed(FLAGS):
        token = F.col("concept_id")
        mentions = mentions.withColumn(flag, token.endswith(f":{flag}"))
        mentions = mentions.withColumn(
            "concept_id", F.when(F.col(flag), F.substring_index(token, f":{flag}", 1)).otherwise(token)
        )
    return mentions.withColumns(
        {"start": F.lit(None).cast("int"), "end": F.lit(None).cast("int"), "cue": F.lit(None).cast("string")}
    )
