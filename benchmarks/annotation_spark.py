"""The annotation stage through Spark: beside Spark NLP's fastest matcher, and with 3 million terms.

The peer runs where spark-nlp is installed, which is the Spark 3.5 environment.
"""

import time
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks.annotation import prose
from benchmarks.harness import Comparison, Measurement, Options, measure, sample_memory
from noterep.engine.session import spark_session
from noterep.engine.spark import SparkEngine
from noterep.ingest.blocks import read_table
from noterep.text.annotate import annotate
from noterep.text.annotator import Annotator

_COPIES = 20
_ROUNDS = 3
_HUGE = 3_000_000
_ENGINES = ("tensorflow-cpu", "jsl-llamacpp-cpu", "jsl-openvino-cpu")  # large, and of no use to a matcher
_IVY_SETTINGS = """<ivysettings><settings defaultResolver="central"/>
<resolvers><ibiblio name="central" m2compatible="true"/></resolvers></ivysettings>"""


def spark_nlp_settings(scratch: Path) -> dict[str, str]:
    (scratch / "ivysettings.xml").write_text(_IVY_SETTINGS)
    return {
        "spark.jars.packages": f"com.johnsnowlabs.nlp:spark-nlp_2.12:{version('spark-nlp')}",
        "spark.jars.excludes": ",".join(f"com.johnsnowlabs.nlp:{engine}_2.12" for engine in _ENGINES),
        "spark.jars.ivySettings": str(scratch / "ivysettings.xml"),
    }


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        return
    has_peer = find_spec("sparknlp") is not None
    spark = spark_session(spark_nlp_settings(options.scratch) if has_peer else {})
    texts, lexicon = prose(options.data), options.data / "prose/lexicon.tsv.gz"
    folder = options.scratch / "prose-copies"
    folder.mkdir(exist_ok=True)
    for copy in range(_COPIES):
        pq.write_table(pa.table({"text": texts}), folder / f"{copy}.parquet")
    notes, count = spark.read.parquet(str(folder)), _COPIES * len(texts)

    frames = [_annotated(notes, Annotator.from_file(lexicon))]
    frames += [_spark_nlp(spark, notes, lexicon, options.scratch)] if has_peer else []
    ours, *peers = _best_times(frames)
    theirs = peers[0] if peers else None
    remark = f"warm; {count / ours.seconds:,.0f} notes/s, {ours.result:,} mentions"
    remark += f"; the peer finds {theirs.result:,}" if theirs else ""
    yield Comparison(
        "annotate", f"{count:,} real notes", ours, "RegexTokenizer + TextMatcher", theirs, remark
    )
    if "large" in options.sizes:
        yield _huge_lexicon(notes, texts, options.scratch)


def _annotated(notes: DataFrame, annotator: Annotator) -> DataFrame:
    engine = SparkEngine(notes.sparkSession)
    return engine.to_frame(annotate(engine.from_frame(notes), annotator))


def _best_times(frames: list[DataFrame]) -> list[Measurement]:
    """In turns, so that a change in the machine's load falls on all alike."""
    rounds = [[_count_mentions(frame) for frame in frames] for _ in range(_ROUNDS)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]


def _count_mentions(annotated: DataFrame) -> Measurement:
    counted = measure(lambda: annotated.select(F.sum(F.size("mentions"))).collect()[0][0])
    return Measurement(counted.seconds, result=counted.result)


def _spark_nlp(spark: SparkSession, notes: DataFrame, lexicon: Path, scratch: Path) -> DataFrame:
    from pyspark.ml import Pipeline
    from sparknlp.annotator import RegexTokenizer, TextMatcher
    from sparknlp.base import DocumentAssembler

    terms = scratch / "terms.txt"
    terms.write_text("\n".join(read_table(str(lexicon), ["term"])["term"].to_pylist()))
    matcher = TextMatcher().setEntities(str(terms)).setCaseSensitive(False)
    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        RegexTokenizer().setInputCols("document").setOutputCol("tokens").setPattern(r"\W+"),
        matcher.setInputCols("document", "tokens").setOutputCol("mentions"),
    ]
    return Pipeline(stages=stages).fit(notes.limit(1)).transform(notes)


def _huge_lexicon(notes: DataFrame, texts: pa.Array, scratch: Path) -> Comparison:
    """Synthetic terms of 2 to 8 of the notes' own words, so that they share fewer beginnings than real ones."""
    generator = np.random.default_rng(0)
    words = pc.unique(pc.split_pattern_regex(pc.utf8_lower(texts), r"\W+").flatten())
    bounds = np.append(0, generator.integers(2, 9, _HUGE).cumsum()).astype(np.int32)
    terms = pa.ListArray.from_arrays(bounds, words.take(generator.integers(len(words), size=bounds[-1])))
    concept_ids = pa.array(generator.integers(10**6, 4 * 10**6, _HUGE)).cast(pa.string())
    path = scratch / "huge-lexicon.parquet"
    pq.write_table(pa.table({"concept_id": concept_ids, "term": pc.binary_join(terms, " ")}), path)

    start = time.perf_counter()
    annotator = Annotator.from_file(path)
    ready = time.perf_counter() - start
    sizes = [0]
    with sample_memory(on_sample=lambda: sizes.extend(_worker_sizes())):
        (ours,) = _best_times([_annotated(notes, annotator)])
    remark = f"largest worker; ready in {ready:.0f} s, {len(annotator.dumps()) / 1e6:.0f} MB saved"
    return Comparison(
        "annotate",
        f"the same, {_HUGE:,} synthetic terms",
        Measurement(ours.seconds, max(sizes)),
        remark=remark,
    )


def _worker_sizes() -> Iterator[int]:
    for process in psutil.Process().children(recursive=True):
        try:
            if "python" in process.name():
                yield process.memory_info().rss
        except psutil.NoSuchProcess:
            continue
