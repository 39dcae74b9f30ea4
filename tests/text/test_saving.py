import hashlib
import pickle
import random

import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.text import saved
from noterep.text.annotator import Annotator
from tests.text.soup import TERMS, soup

TEXTS = pa.array(soup(random.Random(1), 20_000))


def test_a_saved_or_pickled_annotator_annotates_alike():
    annotator = Annotator(TERMS, {"negated": {"before": ["mild"]}})
    for copy in Annotator.loads(annotator.dumps()), pickle.loads(pickle.dumps(annotator)):
        assert copy.fingerprint == annotator.fingerprint
        assert copy.annotate_batch(TEXTS) == annotator.annotate_batch(TEXTS)


def test_the_fingerprint_follows_content_alone(tmp_path):
    path = tmp_path / "lexicon.csv"
    path.write_text("term,concept_id\nGout,G\nfever,F\nfever,F\n")
    same = Annotator({"fever": "F", "gout": "G"})
    assert Annotator.from_file(path).fingerprint == same.fingerprint
    others = [
        Annotator({"fever": "G", "gout": "F"}),
        Annotator({"fever": "F", "gout": "H"}),
        Annotator({"fever": "F", "gouty": "G"}),
        Annotator({"fever": "F", "gout": "G"}, {"ends": ["aber"]}),
    ]
    assert len({annotator.fingerprint for annotator in [same, *others]}) == 5


def test_a_newer_engine_has_another_fingerprint_and_loads_the_older_copy(monkeypatch):
    older = Annotator(TERMS)
    data, fingerprint = older.dumps(), older.fingerprint
    with monkeypatch.context() as patches:
        patches.setattr(saved, "ENGINE_VERSION", saved.ENGINE_VERSION + 1)
        newer = Annotator(TERMS)
        assert newer.fingerprint != fingerprint
        assert Annotator.loads(data) == newer
        data = newer.dumps()
    with pytest.raises(InputError, match="Upgrade noterep"):
        Annotator.loads(data)


def test_damaged_bytes_are_refused():
    data = Annotator(TERMS).dumps()
    flipped = data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]
    for damaged in b"", data[: len(data) // 2], flipped, pickle.dumps({}):
        with pytest.raises(InputError, match="damaged"):
            Annotator.loads(damaged)


def test_what_a_fingerprint_means_never_changes():
    """If only the mentions' digest differs, the code changed: raise ENGINE_VERSION. Then record both anew."""
    annotator = Annotator(TERMS)
    mentions = hashlib.sha256(repr(annotator.annotate_batch(TEXTS).to_pylist()).encode()).hexdigest()[:16]
    assert (annotator.fingerprint, mentions) == ("7313c05f009c07cb", "968c09cd297eca0a")


def test_display_escapes_the_note_and_marks_each_mention():
    note = Annotator({"fever": '<b id="x">'}).annotate("<script>x</script> No fever & fever")
    html = note._repr_html_()
    assert "<script>" not in html and "<b " not in html and "&lt;script&gt;" in html
    assert html.count("<mark") == 2 and "cue: no" in html and "negated" in html
    assert "script" not in repr(note)
