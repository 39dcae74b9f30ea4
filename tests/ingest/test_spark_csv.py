import random

import pandas as pd
import pytest

from noterep.core.errors import InputError
from noterep.ingest import delimited
from noterep.ingest.blocks import read_table
from noterep.ingest.settings import Dialect

# Each text, with the field that Spark 4.1 wrote for it.
WRITTEN = {
    'say "off" today': r'"say \"off\" today"',
    "a\\b": "a\\b",
    "trail\\": "trail\\",
    "dd\\\\e": r"dd\\e",
    "c, trail\\": r'"c, trail\\"',
    "two\nlines \\n x": '"two\nlines \\\\n x"',
    "": '""',
    '"': r'"\""',
    'q\\"x': r'"q\\\"x"',
    '5", 6"': r'"5\", 6\""',
}


def as_spark_writes(text):
    is_quoted = not text or any(character in text for character in ',"\r\n')
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if is_quoted else text


def save(folder, texts):
    lines = [f"n{number},{as_spark_writes(text)}\n" for number, text in enumerate(texts)]
    (folder / "notes.csv").write_bytes("".join(["note_id,text\n", *lines]).encode())
    return folder / "notes.csv"


def read(path, **settings):
    return read_table(str(path), ["note_id", "text"], dialect=Dialect(**settings))["text"].to_pylist()


def test_fields_as_spark_writes_them(tmp_path):
    assert list(map(as_spark_writes, WRITTEN)) == list(WRITTEN.values())
    assert read(save(tmp_path, WRITTEN), escape="backslash") == list(WRITTEN)


@pytest.mark.parametrize("seed", range(4))
def test_spark_s_files_are_read_rightly_or_get_the_setting(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    for _ in range(60):
        texts = ["".join(rng.choices('ab,"\\\n', k=rng.randint(0, 6))) for _ in range(rng.randint(1, 4))]
        path = save(tmp_path, texts)
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", rng.choice([3, 10, 1000]))
        assert read(path, escape="backslash") == texts
        if any(as_spark_writes(text) != text and set(text) & set('"\\') for text in texts):
            with pytest.raises(InputError, match="Set `escape: backslash`") as error:
                read(path)
            assert "quoted: false" not in str(error.value)
        else:
            assert read(path) == texts


@pytest.mark.parametrize(
    "text", ["ends, in \\", "see \\\\server\\share, today", '{"a": "x\\"y"}', "{\\rtf1 a, \\\\}"]
)
def test_backslashes_in_an_ordinary_file_need_no_setting(tmp_path, text):
    texts = [text, "plain", "and, more"]
    pd.DataFrame({"note_id": [1, 2, 3], "text": texts}).to_csv(tmp_path / "notes.csv", index=False)
    assert read(tmp_path / "notes.csv") == texts


def test_a_file_that_could_be_either_is_read_as_the_config_says(tmp_path):
    assert read(save(tmp_path, ["a, \\"]), escape="quote") == ["a, \\\\"]


@pytest.mark.parametrize(
    ("rows", "is_advised"),
    [
        ('1,"dizzy" today\n2,well\n', True),
        ('1,"two\nlines"\n2,"say "off" now"\n', False),
        ('1,"cut sh', False),
    ],
)
def test_plain_quotes_are_advised_only_where_no_note_would_be_cut(tmp_path, rows, is_advised):
    (tmp_path / "notes.csv").write_text(f"note_id,text\n{rows}")
    with pytest.raises(InputError) as error:
        read(tmp_path / "notes.csv")
    assert ("quoted: false" in str(error.value)) == is_advised
