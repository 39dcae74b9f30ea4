import gzip
import struct

import pytest

from noterep.core.errors import InputError
from noterep.features.vector_files import read_vectors

VECTORS = {"C1": [0.5, -1.0, 2.0], "C2": [0.25, 0.0, 8.0]}


def binary(records, count=None, between=b"\n"):
    body = b"".join(key + b" " + struct.pack("<3f", *values) + between for key, values in records)
    return b"%d 3\n" % (count or len(records)) + body


RECORDS = [(b"caf\xc3", [1, 1, 1]), *((key.encode(), values) for key, values in VECTORS.items())]
FILES = {
    "glove.txt": b"C1 0.5 -1 2\n. . . 1 1 1\nno\xc2\xa0break 1 1 1\nC2 .25 0 8e0\n<unk> 0 0 0\n",
    "word2vec.txt": b"3 3\n</s> 1 1 1 \nC1 0.5 -1 2 \nC2 0.25 0 8 \n",
    "windows.vec": b"\xef\xbb\xbf2 3\r\nC1\t0.5\t-1\t2\r\n\r\nC2  0.25  0  8",
    "word2vec.bin": binary(RECORDS),
    "packed.BIN": binary(RECORDS, between=b""),
    "cui2vec.csv": b'"","V1","V2","V3"\n"C1",0.5,-1,2\n"C2",0.25,0,8\n',
    "excel.csv": b"\xef\xbb\xbfCUI;V1;V2;V3\r\nC1 ; 0.5;-1;2\r\nC2;0.25;0;8;\r\n;;;\r\n",
    "pandas.csv": b",0,1,2\nC1,0.5,-1,2\nC2,0.25,0,8\n",
    "bare.tsv": b"C1\t0.5\t-1\t2\nC2\t0.25\t0\t8\n",
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(tmp_path, name, zipped):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(FILES[name]) if zipped else FILES[name])
    found = read_vectors(str(path), {"C1", "C2", "C3"})
    assert {key: vector.tolist() for key, vector in found.items()} == VECTORS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.txt", b"C1 1 2 3\nC2 1 2\n", "line 2 has 3 fields"),
        ("long.txt", b"C1 1 2 3\nC2 1 2 3 4\n", "line 2 has 5 fields"),
        ("keys.txt", b"C1\nC2\n", "line 1 has 1 fields"),
        ("nan.txt", b"C1 1 2 3\nC9 1 nan 3\n", "line 2 .* not finite"),
        ("huge.txt", b"C1 1 2 1e60\n", "line 1 .* not finite"),
        ("twice.txt", b"C9 1 2 3\nC9 1 2 3\n", "line 2 repeats"),
        ("cut.txt", b"3 3\nC1 1 2 3\n", "promises 3 vectors, but it holds 1"),
        ("empty.txt", b"", "no vectors"),
        ("commas.csv", b"CUI;V1;V2\nC1;0,5;1,5\n", "line 2 is not a key and then numbers"),
        ("cut.bin", binary(RECORDS, count=4), "vector 4 of 4"),
        ("more.bin", binary(RECORDS, count=2), "goes on after"),
        ("pickle.bin", b"\x80\x04\x95", "starts with its count"),
        ("binary.txt", binary(RECORDS), "not text"),
        ("plain.txt.gz", b"C1 1 2 3\n", "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_vectors(str(tmp_path / name), {"C1"})
