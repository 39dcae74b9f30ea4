"""The dictionary annotator: a compiled lexicon and context rules."""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from noterep.config.annotation import ContextSetting, LexiconSetting
from noterep.errors import InputError
from noterep.text.lexicon import Lexicon, check_terms, compile_lexicon, term_table
from noterep.text.matcher import match
from noterep.text.mentions import MENTION, Mention
from noterep.text.tokenizer import tokenize
from noterep.text.trie import Trie

ENGINE_VERSION = 1


class Annotator:
    def __init__(self, terms: Mapping[str, str]) -> None:
        table = term_table(list(terms.values()), list(terms))
        self._lexicon = compile_lexicon([check_terms(table, "The lexicon")])

    @classmethod
    def _of(cls, lexicon: Lexicon) -> Self:
        annotator = cls.__new__(cls)
        annotator._lexicon = lexicon
        return annotator

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        from noterep.sources.tables import read_table

        table = read_table(str(path), ["concept_id", "term"])
        return cls._of(
            compile_lexicon([check_terms(term_table(table["concept_id"], table["term"]), str(path))])
        )

    @classmethod
    def default(cls) -> Self:
        return cls({"fever": "D005334", "cough": "D003371", "pain": "D010146"})

    @classmethod
    def from_config(cls, lexicon: LexiconSetting, context: ContextSetting) -> Self:
        return cls.from_file(str(lexicon[0].path)) if lexicon else cls.default()

    def annotate(self, text: str) -> list[Mention]:
        return [Mention(**row) for row in self.annotate_batch(pa.array([text], pa.string()))[0].as_py()]

    def annotate_batch(self, texts: pa.Array) -> pa.ListArray:
        counts, rows = [np.zeros(1, np.int64)], [pa.array([], MENTION)]
        for tokens in tokenize(texts):
            found = match(tokens, self._lexicon.trie)
            counts.append(np.diff(np.searchsorted(found.first, tokens.bounds)))
            flag = np.zeros(len(found.first), bool)
            columns = [
                self._lexicon.concept_ids.take(found.value),
                tokens.start[found.first],
                tokens.end[found.stop - 1],
            ]
            rows.append(
                pa.StructArray.from_arrays(
                    [*columns, flag, flag, flag, pa.nulls(len(flag), pa.string())], fields=list(MENTION)
                )
            )
        return pa.ListArray.from_arrays(
            np.concatenate(counts).cumsum().astype(np.int32), pa.concat_arrays(rows)
        )

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.dumps()).hexdigest()[:16]

    def dumps(self) -> bytes:
        trie = self._lexicon.trie
        arrays = {
            "keys": pa.array(trie.keys),
            "nodes": pa.array(trie.nodes),
            "concept_ids": self._lexicon.concept_ids,
        }
        batch = pa.record_batch(
            {k: pa.ListArray.from_arrays([0, len(v)], v) for k, v in arrays.items()},
            metadata={"engine": str(ENGINE_VERSION)},
        )
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return sink.getvalue().to_pybytes()

    @classmethod
    def loads(cls, data: bytes) -> Self:
        batch = pa.ipc.open_stream(data).read_next_batch()
        if batch.schema.metadata[b"engine"] != str(ENGINE_VERSION).encode():
            raise InputError("This annotator was saved by another engine version.")
        trie = Trie.of(batch["keys"].values.to_numpy(), batch["nodes"].values.to_numpy())
        return cls._of(Lexicon(trie, batch["concept_ids"].values))
