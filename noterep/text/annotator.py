"""The dictionary annotator: a compiled lexicon and the context rules."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from pydantic import ValidationError

from noterep.core.arrays import Column, offsets_of
from noterep.core.errors import InputError
from noterep.text import saved
from noterep.text.context import read_context
from noterep.text.display import AnnotatedNote
from noterep.text.lexicon import Lexicon, check_terms, compile_lexicon, term_table
from noterep.text.matcher import match
from noterep.text.mentions import MENTION, Mention, mention_lists
from noterep.text.reading import Reading
from noterep.text.rules import Rules, compile_rules
from noterep.text.settings import ContextCues, ContextSetting, LexiconSetting, LexiconSource
from noterep.text.tokenizer import tokenize
from noterep.text.trie import Trie

if TYPE_CHECKING:
    import pandas as pd

_SURROGATE = re.compile("[\ud800-\udfff]")  # half an emoji, which UTF-8 cannot hold


class Annotator:
    """Finds a lexicon's concepts in text, and whether each is negated, a relative's or uncertain.

    >>> Annotator({"fever": "C0015967"}).annotate("Denies fever.")[0].negated
    True
    """

    lexicon: Lexicon
    rules: Rules

    def __init__(self, terms: Mapping[str, str], context: Mapping[str, Any] | None = None) -> None:
        """Builds an annotator from `terms`, which maps each term to its concept id.

        `context` adds cues, as the config key of that name does.
        """
        table = term_table([str(concept or "") for concept in terms.values()], [str(term) for term in terms])
        self.lexicon = compile_lexicon([check_terms(table, "The lexicon")])
        self.rules = compile_rules(None if context is None else _validated(ContextCues, context))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Builds an annotator from a lexicon file.

        `options` are those of an entry of the config key `lexicon`, such as format="obo".
        """
        return cls.from_config((_validated(LexiconSource, {"path": os.fspath(path), **options}),), None)

    @classmethod
    def default(cls) -> Self:
        """Builds an annotator with the built-in lexicon of drugs, disorders and symptoms."""
        return cls.from_config(None, None)

    @classmethod
    def from_config(cls, lexicon: LexiconSetting, context: ContextSetting) -> Self:
        from noterep.text.lexicons.load import load_lexicon  # workers never read a lexicon's files

        return cls._of(load_lexicon(lexicon), compile_rules(context))

    @classmethod
    def _of(cls, lexicon: Lexicon, rules: Rules) -> Self:
        annotator = cls.__new__(cls)
        annotator.lexicon, annotator.rules = lexicon, rules
        return annotator

    def annotate(self, text: str) -> list[Mention]:
        """Finds the mentions in a text, in order. A notebook shows them highlighted in the text."""
        texts = as_texts(text)
        return AnnotatedNote(text, [Mention(**row) for row in self.annotate_batch(texts)[0].as_py()])

    def annotate_batch(self, texts: Column) -> pa.ListArray:
        """Finds the mentions in many texts, and gives a list for each text: an empty one for a null."""
        lists = [self.mentions_of(reading) for reading in self.read(texts)]
        return pa.concat_arrays(lists) if lists else pa.array([], pa.list_(MENTION))

    def read(self, texts: Column) -> Iterator[Reading]:
        """Reads texts, and yields what it found in one run of whole texts after another."""
        for tokens in tokenize(texts):
            first, stop, concept = match(tokens, self.lexicon.trie)
            yield Reading(tokens, first, stop, concept, read_context(tokens, self.rules, first, stop))

    def mentions_of(self, reading: Reading) -> pa.ListArray:
        """Gives the list of mentions of each text of a reading."""
        concept_ids = self.lexicon.concept_ids.take(reading.concept)
        offsets = offsets_of(reading.mention_counts)
        return mention_lists(
            offsets, concept_ids, reading.spans, reading.context.cues[:3], self.rules.phrases
        )

    def concepts(self) -> "pd.DataFrame":
        """Gives the lexicon's concepts and their ancestors as a table: concept_id, name, group, parents and codes."""
        return self.lexicon.catalog.table().to_pandas()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the lexicon, rules and engine version: equal for two annotators only if they annotate alike."""
        return saved.digest(self.arrays())

    def dumps(self) -> bytes:
        return saved.pack(self.arrays() | self.lexicon.catalog.arrays())

    @classmethod
    def loads(cls, data: bytes) -> Self:
        return cls.from_arrays(saved.unpack(data))

    def arrays(self) -> saved.Arrays:
        return self.lexicon.arrays() | {
            "cue_keys": pa.array(self.rules.trie.keys),
            "cue_nodes": pa.array(self.rules.trie.nodes),
            "cue_phrases": self.rules.phrases,
            "cue_roles": pa.array(self.rules.roles),
        }

    @classmethod
    def from_arrays(cls, arrays: saved.Arrays) -> Self:
        cues = Trie.of(arrays["cue_keys"].to_numpy(), arrays["cue_nodes"].to_numpy())
        rules = Rules(cues, arrays["cue_phrases"], arrays["cue_roles"].to_numpy().copy())
        return cls._of(Lexicon.from_arrays(arrays), rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Annotator) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).loads, (self.dumps(),)

    def __repr__(self) -> str:
        return f"Annotator({len(self.lexicon.concept_ids):,} concepts, fingerprint {self.fingerprint})"


def as_texts(text: str) -> pa.Array:
    """Makes a batch of one text, with the same offsets."""
    return pa.array([_SURROGATE.sub("\ufffd", text)], pa.large_string())


def _validated(section: Any, values: Mapping[str, Any]) -> Any:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc'])) or 'options'}: {problem['msg']}.") from None
