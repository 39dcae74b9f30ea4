"""What the annotator found in a run of texts, as flat arrays. Mentions, words and reactions are all made from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text.context import CUED_FLAGS, Context
from noterep.text.mentions import Found
from noterep.text.tokenizer import Tokens


@dataclass
class Reading:
    """Mention m is the tokens first[m]:stop[m], and `concept[m]` indexes the lexicon's `concept_ids`."""

    tokens: Tokens
    first: np.ndarray
    stop: np.ndarray
    concept: np.ndarray
    context: Context

    def flag(self, name: str) -> np.ndarray:
        """Tells which mentions have a flag, such as "negated" or "stopped"."""
        return self.context.cues[CUED_FLAGS.index(name)] >= 0

    @property
    def section(self) -> np.ndarray:
        """Each mention's index into the rules' `section_names`, or -1."""
        return self.context.section

    @property
    def value(self) -> np.ndarray:
        """Each mention's measured value, or NaN."""
        return self.context.value

    @property
    def level(self) -> np.ndarray:
        """For each mention, 1 if it is high, -1 if it is low, and otherwise 0."""
        return self.context.level

    @property
    def spans(self) -> np.ndarray:
        """A row of the mentions' starts and one of their ends, in code points of their own texts."""
        return np.array((self.tokens.start[self.first], self.tokens.end[self.stop - 1]))

    @property
    def found(self) -> Found:
        context = self.context
        return Found(self.spans, context.cues, context.section, context.value, context.level)

    @property
    def mention_counts(self) -> np.ndarray:
        """How many mentions each text has."""
        return np.diff(np.searchsorted(self.first, self.tokens.bounds))

    @cached_property
    def sentence(self) -> np.ndarray:
        """A number for each token's sentence or list item. It rises through the texts, with gaps."""
        return self._by_token(np.cumsum(self.context.role & r.BREAK != 0, dtype=np.int32))

    @cached_property
    def is_negated(self) -> np.ndarray:
        """Tells which tokens a negation covers, whether they are in a mention or not."""
        return self._by_token((self.context.role & r.NEGATED != 0).take(self.context.stated))

    def _by_token(self, of_items: np.ndarray) -> np.ndarray:
        return _spread(of_items, self.context.first_token, len(self.tokens.word))


@njit(cache=True, nogil=True)
def _spread(of_items: np.ndarray, first_token: np.ndarray, count: int) -> np.ndarray:
    """Gives each of so many tokens the value of its item."""
    of_tokens = np.empty(count, of_items.dtype)
    for k in range(len(of_items) - 1):
        for token in range(first_token[k], first_token[k + 1]):
            of_tokens[token] = of_items[k]
    return of_tokens
