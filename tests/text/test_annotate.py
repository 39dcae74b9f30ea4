import pytest

from noterep.engine.choice import engine_on
from noterep.text.annotate import annotate
from noterep.text.annotator import Annotator
from noterep.text.stored import load_annotator


def annotate_frame(notes, annotator):
    engine = engine_on(notes.sparkSession)
    return engine.to_frame(annotate(engine.from_frame(notes), annotator))


@pytest.mark.spark35
def test_annotate_keeps_other_columns_and_order_without_a_shuffle(spark):
    notes = spark.sql(
        "SELECT * FROM VALUES (3, '🙂 No melena. Melena.', TIMESTAMP '2020-01-02 03:04:05.000006', NULL),"
        "(1, NULL, NULL, 'b'), (2, 'Melena', TIMESTAMP '1901-01-01', 'c') AS t(id, text, time, kind)"
    )
    annotated = annotate_frame(notes, load_annotator(Annotator({"melena": "M"}).dumps()))
    rows = annotated.collect()
    assert annotated.columns == ["id", "time", "kind", "mentions", "tokens"]
    assert [tuple(row[:3]) for row in rows] == [tuple(row) for row in notes.drop("text").collect()]
    assert [row.tokens for row in rows] == [["M", "M:negated"], [], ["M"]]
    assert tuple(rows[0].mentions[0])[:7] == ("M", 5, 11, True, False, False, "no")
    assert "Exchange" not in annotated._jdf.queryExecution().executedPlan().toString()
    assert [row.tokens for row in annotate_frame(notes, Annotator({"melena": "N"})).collect()][2] == ["N"]
