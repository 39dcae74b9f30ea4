"""Saves real Spark NLP pipelines, annotates with them, and writes the results to FOLDER/results.json."""

import json
import shutil
import sys
from pathlib import Path

from pyspark.ml import Pipeline
from pyspark.ml.feature import SQLTransformer
from sparknlp.annotator import SentenceDetector, TextMatcher, Tokenizer
from sparknlp.base import DocumentAssembler, Finisher

from benchmarks.annotation_spark import spark_nlp_settings
from noterep.cli import main
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.engine.session import spark_session
from noterep.text.annotate import build_annotator
from noterep.text.stored import load_annotator
from tests.text.test_annotate import annotate_frame

TEXTS = ["🙂 melena today", None, "", "Fine.\r\n  No 🙂 chest pain or ague. Mother has gout."]
# Open-source Spark NLP has no assertion or resolver stage. This one writes annotations in their form.
ASSERT_AND_RESOLVE = """SELECT *,
    transform(found, c -> struct(c.begin, c.end, IF(c.result = 'melena', 'Possible', 'Present') AS result)) AS status,
    transform(found, c -> struct(c.begin, c.end, upper(c.result) AS result)) AS codes FROM __THIS__"""


def run(folder):
    spark = spark_session(spark_nlp_settings(folder))
    (folder / "terms.txt").write_text("melena\nchest pain\nague\ngout\n")
    (folder / "lexicon.csv").write_text("concept_id,term\nM,melena\nP,pain\nG,gout\n")
    stages = [
        DocumentAssembler().setInputCol("body").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentences"),
        Tokenizer().setInputCols("sentences").setOutputCol("tokens"),
        TextMatcher()
        .setInputCols("sentences", "tokens")
        .setOutputCol("found")
        .setEntities(f"{folder}/terms.txt"),
    ]
    empty = spark.createDataFrame([("",)], "body string")
    for name, last in (
        ("ner", Finisher().setInputCols("found")),
        ("full", SQLTransformer(statement=ASSERT_AND_RESOLVE)),
    ):
        Pipeline(stages=[*stages, last]).fit(empty).save(str(folder / name))
    notes = spark.createDataFrame(list(enumerate(TEXTS)), "document int, text string")

    def built(name, **options):
        setting = {"spark_nlp": folder / name, **options}
        return build_annotator(Config(lexicon={"path": folder / "lexicon.csv"}, annotator=setting))

    def outcome(annotator):
        try:
            return annotate_frame(notes, annotator).collect()
        except InputError as error:
            return str(error)

    kept = built("full", assertions="status", concepts="codes").dumps()
    shutil.rmtree(folder / "full")
    (folder / "notes.csv").write_text(f"note_id,patient_id,note_time,text\n1,1,2020-01-01,No {TEXTS[0]}\n")
    config = (
        "sources: {notes: {path: notes.csv}}\nlexicon: {path: lexicon.csv}\nannotator: {spark_nlp: ner}\n"
    )
    (folder / "config.yaml").write_text(config)
    results = {
        "ner": outcome(built("ner")),
        "kept": outcome(load_annotator(kept)),
        "wrong": outcome(built("ner", chunks="x")),
    }
    (folder / "results.json").write_text(json.dumps(results))
    for command in "ingest", "annotate":
        main([command, str(folder / "config.yaml")])


if __name__ == "__main__":
    run(Path(sys.argv[1]))
