"""The dictionary annotator: a compiled lexicon and the context rules."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from noterep.core.arrays import Column
from noterep.core.errors import InputError
from noterep.text import saved
from noterep.text.context import read_context
from noterep.text.display import AnnotatedNote
from noterep.text.lexicon import Lexicon, check_terms, compile_lexicon, term_table
from noterep.text.matcher import match
from noterep.text.mentions import MENTION, Mention
from noterep.text.ranges import rows_by_concept
from noterep.text.reading import Reading
from noterep.text.rules import Rules, compile_rules
from noterep.text.settings import ContextCues, ContextSetting, LexiconSetting, LexiconSource
from noterep.text.tokenizer import Tokens, tokenize, tokenize_one

if TYPE_CHECKING:
    import pandas as pd


class Annotator:
    """Finds a lexicon's concepts in text, and what the text says of each, such as that it is negated or past.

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

        Args:
            path: the file.
            **options: those of an entry of the config key `lexicon`, such as `format="obo"`.
        """
        return cls.from_config((_validated(LexiconSource, {"path": os.fspath(path), **options}),), None)

    @classmethod
    def default(cls) -> Self:
        """Builds an annotator with the built-in lexicon of disorders, drugs, procedures, tests and more."""
        return cls.from_config(None, None)

    @classmethod
    def from_config(cls, lexicon: LexiconSetting, context: ContextSetting) -> Self:
        """Builds an annotator from a config's `lexicon` and `context`. None stands for the built-in one."""
        from noterep.text.lexicons.load import load_lexicon  # workers never read a lexicon's files

        return cls._of(load_lexicon(lexicon), compile_rules(context))

    @classmethod
    def _of(cls, lexicon: Lexicon, rules: Rules) -> Self:
        annotator = cls.__new__(cls)
        annotator.lexicon, annotator.rules = lexicon, rules
        return annotator

    def annotate(self, text: str) -> list[Mention]:
        """Finds the mentions in a `text`, in order. A notebook shows them highlighted in the text."""
        reading = self._read(tokenize_one(text))
        concept_ids, phrases, section_names = self._names
        mentions = reading.found.as_objects(concept_ids[reading.concept].tolist(), phrases, section_names)
        return AnnotatedNote(text, mentions)

    def annotate_batch(self, texts: Column) -> pa.ListArray:
        """Finds the mentions in an Arrow array of `texts`, and gives a list for each: an empty one for a null."""
        lists = [self.mentions_of(reading) for reading in self.read(texts)]
        return pa.concat_arrays(lists) if lists else pa.array([], pa.list_(MENTION))

    def read(self, texts: Column) -> Iterator[Reading]:
        """Reads `texts`, and yields what it found in one run of whole texts after another."""
        return map(self._read, tokenize(texts))

    def read_around(
        self, tokens: Tokens, first: np.ndarray, stop: np.ndarray, concept: np.ndarray
    ) -> Reading:
        """Reads what the text says of mentions that were found elsewhere.

        Each mention spans the `tokens` from `first` up to `stop`. Its `concept` is -1 if the lexicon lacks it.
        """
        is_drug, range_rows = self._concepts
        context = read_context(tokens, self.rules, first, stop, is_drug[concept], range_rows.take(concept, 0))
        return Reading(tokens, first, stop, concept, context)

    def mentions_of(self, reading: Reading) -> pa.ListArray:
        """Gives the list of mentions of each text of a `reading`."""
        concept_ids, rules = self.lexicon.concept_ids.take(reading.concept), self.rules
        return reading.found.as_lists(reading.mention_counts, concept_ids, rules.phrases, rules.section_names)

    def _read(self, tokens: Tokens) -> Reading:
        return self.read_around(tokens, *match(tokens, self.lexicon.trie))

    @cached_property
    def _concepts(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each concept is a drug, and its rows of limits. The last entry is for an unknown concept."""
        range_rows = rows_by_concept(self.lexicon, self.rules.range_terms)
        return np.append(self.lexicon.is_drug, False), np.vstack([range_rows, np.array([[-1, -1]], np.int32)])

    @cached_property
    def _names(self) -> tuple[np.ndarray, list[str], list[str | None]]:
        """The concept ids, the phrases and the sections' names as Python's strings."""
        concept_ids = self.lexicon.concept_ids.to_numpy(zero_copy_only=False)
        return concept_ids, self.rules.phrases.to_pylist(), [*self.rules.section_names.to_pylist(), None]

    def concepts(self) -> "pd.DataFrame":
        """Gives the lexicon's concepts and their ancestors as a table: concept_id, name, group, parents and codes."""
        return self.lexicon.catalog.table().to_pandas()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the lexicon, rules and engine version: equal for two annotators only if they annotate alike."""
        return saved.digest(self.arrays())

    def dumps(self) -> bytes:
        """Gives the annotator as bytes, from which `loads` makes it again."""
        return saved.pack(self.arrays() | self.lexicon.catalog.arrays())

    @classmethod
    def loads(cls, data: bytes) -> Self:
        """Makes an annotator from the `data` that `dumps` gave."""
        return cls.from_arrays(saved.unpack(data))

    def arrays(self) -> saved.Arrays:
        """Gives the compiled lexicon and rules, by name."""
        return self.lexicon.arrays() | self.rules.arrays()

    @classmethod
    def from_arrays(cls, arrays: saved.Arrays) -> Self:
        """Makes an annotator from the `arrays` that the method of that name gave."""
        return cls._of(Lexicon.from_arrays(arrays), Rules.from_arrays(arrays))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Annotator) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).loads, (self.dumps(),)

    def __repr__(self) -> str:
        return f"Annotator({len(self.lexicon.concept_ids):,} concepts, fingerprint {self.fingerprint})"


def _validated(section: Any, values: Mapping[str, Any]) -> Any:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc'])) or 'options'}: {problem['msg']}.") from None
