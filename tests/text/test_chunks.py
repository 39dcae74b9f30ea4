import json
import random

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text import saved
from noterep.text.annotator import Annotator
from noterep.text.chunks import to_mentions
from noterep.text.pipeline import PipelineAnnotator, write_folder
from noterep.text.settings import PipelineOutputs, SparkNlpPipeline
from tests.text.soup import TERMS, soup

ANNOTATIONS = pa.list_(pa.struct({"begin": pa.int32(), "end": pa.int32(), "result": pa.string()}))
LABELS = PipelineOutputs(labels={"Gone": ("negated", "uncertain")}).all_labels()


def annotation(text, start, end, result=""):
    """As Spark NLP counts: UTF-16 units, the end included."""
    return len(text[:start].encode("utf-16-le")) // 2, len(text[:end].encode("utf-16-le")) // 2 - 1, result


def convert(text, **annotations):
    lists = {
        kind: pa.array(
            [[annotation(text, text.index(w), text.index(w) + len(w), r) for w, r in found.items()]],
            ANNOTATIONS,
        )
        for kind, found in annotations.items()
    }
    mentions = to_mentions(pa.array([text]), lists, Annotator(TERMS), LABELS)[0].as_py()
    return [
        (m["concept_id"], text[m["start"] : m["end"]], m["negated"], m["family"], m["uncertain"], m["cue"])
        for m in mentions
    ]


def test_chunks_at_our_own_matches_give_our_own_mentions():
    annotator, texts = (
        Annotator({term: term for term in TERMS if term != "ALL"}),
        soup(random.Random(2), 15_000),
    )
    expected = annotator.annotate_batch(pa.array(texts))
    chunks = [
        [annotation(text, m["start"], m["end"]) for m in mentions[::-1] * 2]
        for text, mentions in zip(texts, expected.to_pylist(), strict=True)
    ]
    assert (
        to_mentions(pa.array(texts), {"chunks": pa.array(chunks, ANNOTATIONS)}, annotator, LABELS) == expected
    )


def test_the_lexicon_gives_a_chunk_its_longest_term_or_drops_it():
    chunks = {"gout or chest pain": "", "ague": ""}
    assert convert("No gout or chest pain, ague", chunks=chunks) == [
        ("CP", "gout or chest pain", True, False, False, "no")
    ]
    assert convert("Nothing", chunks={}) == []


def test_assertions_and_codes_replace_ours():
    text = "🙂 No ague, gout, fever, rash or pain"
    concepts = {"ague": "C1", "gout": "C2", "fever": "C3", "rash": "NONE"}
    assertions = {"ague": "Present", "gout": "GONE"}
    assert convert(text, chunks=concepts | {"pain": ""}, concepts=concepts, assertions=assertions) == [
        ("C1", "ague", False, False, False, None),
        ("C2", "gout", True, False, True, "gone"),
        ("C3", "fever", True, False, False, "no"),
    ]


def test_unknown_labels_and_bad_codes_are_refused_without_quoting_them():
    for outputs, message in (
        ({"assertions": {"gout": "Smith"}}, "labels"),
        ({"concepts": {"gout": "Smith\n1"}}, "codes"),
    ):
        with pytest.raises(InputError, match=message) as error:
            convert("gout", chunks={"gout": ""}, **outputs)
        assert "Smith" not in str(error.value)


def pipeline(folder, weights=b"\xff\x00", cleanup="disabled", **options):
    def described(name, **settings):
        return json.dumps({"class": f"some.package.{name}", "paramMap": settings}).encode()

    files = {
        "metadata/part-00000": described("PipelineModel"),
        "stages/0_a/metadata/part-00000": described("DocumentAssembler", cleanupMode=cleanup),
        "stages/1_b/weights.gz": weights,
    }
    write_folder(str(folder), files)
    return PipelineAnnotator.from_config(SparkNlpPipeline(spark_nlp=folder, **options), Annotator(TERMS))


def test_a_pipeline_is_known_by_its_content_and_saved_whole(tmp_path):
    first = pipeline(tmp_path / "a")
    assert pipeline(tmp_path / "b").fingerprint == first.fingerprint
    others = [pipeline(tmp_path / "c", b"other"), pipeline(tmp_path / "d", chunks="ner"), first.dictionary]
    assert first.fingerprint not in [other.fingerprint for other in others]
    copy = PipelineAnnotator.from_arrays(saved.unpack(first.dumps()))
    assert (copy, copy.fingerprint) == (first, first.fingerprint)


def test_a_folder_that_is_no_usable_pipeline_is_refused(tmp_path):
    with pytest.raises(InputError, match="moves the text"):
        pipeline(tmp_path, cleanup="shrink")
    with pytest.raises(InputError, match="not a saved PipelineModel"):
        PipelineAnnotator.from_config(SparkNlpPipeline(spark_nlp=tmp_path / "stages"), Annotator(TERMS))
