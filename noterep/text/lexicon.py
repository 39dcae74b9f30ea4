"""Compiles terms into a trie of concepts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.core.tokens import RESERVED
from noterep.text.catalog import Catalog, Description, Ids, facts
from noterep.text.matcher import CAPITALS_ROOT
from noterep.text.saved import Arrays
from noterep.text.tokenizer import tokenize
from noterep.text.trie import ROOT, Trie, extend_all, phrase_keys

LONGEST_TERM = 1000  # characters; it bounds the work at each word of a note
_BAD_CONCEPT_ID = rf"^$|\p{{Cc}}|{RESERVED}"
_DRUG_GROUPS = ["drug", "drugs", "medication", "medications"]


@dataclass(frozen=True)
class Lexicon:
    trie: Trie  # its values index concept_ids
    concept_ids: pa.Array
    catalog: Catalog

    @property
    def names(self) -> pa.Array:
        """Each concept's name."""
        return self.catalog.names[: len(self.concept_ids)]

    @property
    def groups(self) -> pa.Array:
        """Each concept's group in lower case, or an empty string."""
        return self.catalog.groups[: len(self.concept_ids)]

    @cached_property
    def is_drug(self) -> np.ndarray:
        """Whether each concept is a drug, by its id or by its group."""
        return self._has_drug_id() | mask(pc.is_in(self.groups, pa.array(_DRUG_GROUPS)))

    def descendants(self, concept_ids: Ids) -> list[str]:
        """Lists these concepts and all below them, nearest first. An id that the lexicon lacks is left out."""
        return self.catalog.descendants(concept_ids)

    def ancestors(self, concept_ids: Ids) -> list[str]:
        """Lists these concepts and all above them, nearest first. An id that the lexicon lacks is left out."""
        return self.catalog.ancestors(concept_ids)

    def drug_classes(self, concept_id: str) -> list[str]:
        """Names a drug's classes, nearest first. A combination has those of its ingredients."""
        return self.catalog.classes(concept_id)

    def arrays(self) -> Arrays:
        """Gives what decides the mentions, and so the fingerprint. Of the catalog, that is only which are drugs."""
        arrays = {
            "keys": pa.array(self.trie.keys),
            "nodes": pa.array(self.trie.nodes),
            "concept_ids": self.concept_ids,
        }
        by_group = np.flatnonzero(self.is_drug & ~self._has_drug_id())
        return arrays | {"drugs_by_group": pa.array(by_group)} if len(by_group) else arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        """Loads what `arrays` and the catalog's `arrays` gave."""
        trie = Trie.of(arrays["keys"].to_numpy(), arrays["nodes"].to_numpy())
        return cls(trie, arrays["concept_ids"], Catalog.from_arrays(arrays))

    def _has_drug_id(self) -> np.ndarray:
        return mask(pc.starts_with(self.concept_ids, "drug/"))


def data_lines(name: str) -> list[str]:
    """Reads the lines of one of this package's lists, without comments and empty lines."""
    text = files("noterep.text").joinpath("data", name).read_text("utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def plain_words() -> list[str]:
    return " ".join(data_lines("plain_words.txt")).split()


def term_table(concept_ids: Iterable[str], terms: Iterable[str], rank: int | Iterable[int] = 0) -> pa.Table:
    """Builds the table of terms that every lexicon reader gives. Where concepts share a term, the lowest rank wins."""
    table = pa.table({"concept_id": concept_ids, "term": terms})
    table = table.cast(pa.schema({"concept_id": pa.large_string(), "term": pa.large_string()}))
    ranks = np.full(len(table), rank) if isinstance(rank, int) else np.asarray(rank)
    return table.append_column("rank", pa.array(ranks.astype(np.int8)))


def check_terms(terms: pa.Table, name: str) -> pa.Table:
    """Trims the cells, drops rows without a word to match, and refuses what cannot be used."""
    terms = terms.filter(pc.match_substring_regex(terms["term"], r"[\pL\pN]"))
    if len(terms) == 0:
        raise InputError(f"{name} has no terms.")
    concept_ids = pc.utf8_trim_whitespace(terms["concept_id"]).fill_null("")
    if bad := pc.sum(pc.match_substring_regex(concept_ids, _BAD_CONCEPT_ID)).as_py():
        raise InputError(
            f"{name}: {bad:,} concept ids are empty, hold a control character, "
            "or end in :negated, :family or :uncertain."
        )
    if long := pc.sum(pc.greater(pc.utf8_length(terms["term"]), LONGEST_TERM)).as_py():
        raise InputError(f"{name}: {long:,} terms are longer than {LONGEST_TERM:,} characters.")
    return term_table(concept_ids, pc.utf8_trim_whitespace(terms["term"]), terms["rank"])


def without(terms: pa.Table, stop: Sequence[str]) -> pa.Table:
    """Drops the rows whose term (in any case or spelling that would match it) or concept id is listed."""
    if not stop:
        return terms
    listed = pa.array(stop, pa.large_string())
    is_term = np.isin(phrase_keys(terms["term"])[0], phrase_keys(listed)[0])
    return terms.filter(~is_term & ~pc.is_in(terms["concept_id"], listed).to_numpy())


def compile_lexicon(tables: Sequence[pa.Table], descriptions: Sequence[Description] = ()) -> Lexicon:
    """Compiles tables of terms into one lexicon, in which each term has one concept.

    A shared term goes to the earliest table, then to the lowest rank, then to the lowest concept id.
    A concept that `descriptions` do not name is named by its first term.
    """
    terms = pa.concat_tables(tables)
    concept_ids, concepts = _number_concepts(terms["concept_id"])
    source = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    precedence = (source << 8 | terms["rank"].to_numpy()) << 32 | concepts

    keys, prefixes = phrase_keys(terms["term"])
    word_like = _key_acronyms_by_case(terms["term"], keys)
    joined_keys, joined_prefixes = phrase_keys(terms["term"], joined=True)
    has_joined = joined_keys != ROOT
    keys = np.concatenate([keys, joined_keys[has_joined]])
    precedence = np.concatenate([precedence, precedence[has_joined] | 1 << 62])  # yields to any written term

    order = np.lexsort((precedence, keys))
    keys, concepts = keys[order], precedence[order] & 0xFFFFFFFF
    wins = np.append(True, keys[1:] != keys[:-1])
    used, values = np.unique(concepts[wins], return_inverse=True)
    trie = Trie.build(keys[wins], values, np.concatenate([prefixes, joined_prefixes, word_like]))
    concept_ids = concept_ids.take(used).cast(pa.string())
    by_term = Description(names=facts(terms["concept_id"], terms["term"]))
    return Lexicon(trie, concept_ids, Catalog.build(concept_ids, [*descriptions, by_term]))


def _number_concepts(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Sorts the distinct concept ids, and gives them with each row's place among them.

    Shorter ids come first, so that numbers sort as numbers.
    """
    encoded = column.combine_chunks().dictionary_encode()
    ids = encoded.dictionary
    by_size = pa.table({"size": pc.binary_length(ids), "id": ids})
    order = pc.sort_indices(by_size, [("size", "ascending"), ("id", "ascending")]).to_numpy()
    return ids.take(order), np.argsort(order)[encoded.indices.to_numpy()]


def _key_acronyms_by_case(terms: pa.ChunkedArray, keys: np.ndarray) -> np.ndarray:
    """Changes the keys of acronyms of up to two letters, and of those that are also words, to match only in capitals.

    They move to a root of their own. Gives the new keys of those that are also words.
    """
    rows = np.flatnonzero(pc.match_substring_regex(terms, "^[A-Z]+$").to_numpy())
    if len(rows) == 0:
        return keys[rows]
    acronyms = terms.take(rows)
    words = np.concatenate([tokens.word for tokens in tokenize(acronyms)])
    is_short = pc.binary_length(acronyms).to_numpy() <= 2
    is_word = pc.is_in(pc.ascii_lower(acronyms), pa.array(plain_words(), pa.large_string())).to_numpy()
    keys[rows[is_short | is_word]] = extend_all(CAPITALS_ROOT, words[is_short | is_word])
    return keys[rows[is_word]]
