"""A run of texts as one string of items, which the patterns read."""

from functools import cache
from typing import NamedTuple

import numpy as np

from noterep.adr.finding.grammar import DRUG, END, EVENT, GRAMMAR, NUMBER, SYMBOL, WORD
from noterep.adr.finding.names import Names
from noterep.adr.spans import Span
from noterep.core.arrays import spans
from noterep.text import tokenizer
from noterep.text.matcher import phrases_at
from noterep.text.reading import Reading
from noterep.text.trie import NO_VALUE

_LONGEST_SENTENCE = 150  # items. A longer one is cut, which keeps the work linear

_mask = cache(GRAMMAR.mask)


class Terms(NamedTuple):
    """The lexicon's terms among the tokens. `mention` is the annotator's mention, which has a term's flags."""

    first: np.ndarray
    stop: np.ndarray
    concept: np.ndarray
    mention: np.ndarray


class Items:
    """Each cue, term and other word is one item, and an item END follows each sentence.

    Sentence s is the items bounds[s]:bounds[s + 1], of the text row[s]. Term t is the item place[t].
    """

    def __init__(self, reading: Reading, names: Names) -> None:
        tokens, self._reading = reading.tokens, reading
        cues, lengths = phrases_at(tokens, GRAMMAR.trie)
        self.terms = terms = _outside_cues(_with_blamed_drugs(reading, names, cues), cues, lengths)
        codes = np.where(tokens.shape & tokenizer.NUMBER, ord(NUMBER), ord(WORD))
        codes[tokens.shape & tokenizer.SYMBOL != 0] = ord(SYMBOL)
        codes = np.where(cues == NO_VALUE, codes, cues)
        codes[_mask("PLAIN")[codes]] = ord(WORD)
        codes[terms.first] = names.kinds[terms.concept]

        opens = np.ones(len(codes), bool)
        long = np.flatnonzero(lengths > 1)
        opens[spans(long + 1, long + lengths[long])[1]] = False
        opens[spans(terms.first + 1, terms.stop)[1]] = False
        opens[terms.first] = True
        token = np.flatnonzero(opens)

        firsts = _sentence_starts(reading.sentence[token])
        self.bounds = np.append(firsts, len(token)) + np.arange(len(firsts) + 1)
        self.row = np.searchsorted(tokens.bounds, token[firsts], "right") - 1
        self.sentence = np.repeat(np.arange(len(firsts), dtype=np.int32), np.diff(self.bounds))
        is_token = np.ones(len(self.sentence), bool)
        is_token[self.bounds[1:] - 1] = False
        self.codes = np.full(len(is_token), ord(END), np.uint16)
        self.codes[is_token] = codes[token]
        # Item i is the tokens _token[i]:_token[i + 1], so an END has none.
        self._token = np.append(token, len(codes))[np.cumsum(np.append(False, is_token))]
        self.place = np.flatnonzero(is_token)[np.searchsorted(token, terms.first)]

    def spans(self, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gives where the items first:stop start and end in their texts."""
        tokens = self._reading.tokens
        return tokens.start[self._token[first]], tokens.end[self._token[stop] - 1]

    def span(self, first: int, stop: int) -> Span:
        start, end = self.spans(first, stop)  # type: ignore[arg-type]
        return int(start), int(end)

    def span_of_sentences(self, first: int, last: int) -> Span:
        return self.span(self.bounds[first], self.bounds[last + 1])

    def is_negated(self, item: int) -> bool:
        return self._reading.is_negated[self._token[item]]

    def having(self, names: str) -> np.ndarray:
        """Tells which sentences have an item of some classes, as in "DRUG THAT_DRUG"."""
        found = np.zeros(len(self.row), bool)
        found[self.sentence[np.flatnonzero(_mask(names).take(self.codes))]] = True
        return found

    def of_sentences(self, chosen: np.ndarray) -> np.ndarray:
        """Gives the items of the sentences that a mask chooses."""
        return spans(self.bounds[:-1][chosen], self.bounds[1:][chosen])[1]


def as_string(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-16-le")


def _sentence_starts(sentence: np.ndarray) -> np.ndarray:
    firsts = np.flatnonzero(np.diff(sentence, prepend=-1))
    stops = np.append(firsts[1:], len(sentence))[: len(firsts)]
    is_long = stops - firsts > _LONGEST_SENTENCE
    cuts = [np.arange(*each, _LONGEST_SENTENCE) for each in zip(firsts[is_long], stops[is_long], strict=True)]
    return np.unique(np.concatenate([firsts, *cuts])) if cuts else firsts


def _with_blamed_drugs(reading: Reading, names: Names, cues: np.ndarray) -> Terms:
    """Takes the drug out of an event's term, as in "heparin-induced thrombocytopenia" or "lithium toxicity"."""
    terms = Terms(reading.first.copy(), reading.stop, reading.concept, np.arange(len(reading.first)))
    long = np.flatnonzero((terms.stop - terms.first > 1) & (names.kinds[terms.concept] == ord(EVENT)))
    long = long[_mask("INDUCED HARM ALLERGY")[np.maximum(cues[terms.first[long] + 1], 0)]]
    if not len(long):
        return terms
    first = terms.first[long]
    tokens, pairs = reading.tokens, np.ravel([first, first + 1], "F")
    shape = tokens.shape[pairs] | np.tile(np.array([tokenizer.PARAGRAPH, 0], np.int32), len(first))
    apart = tokens._replace(word=tokens.word[pairs], letters=tokens.letters[pairs], shape=shape)
    concept = phrases_at(apart, names.annotator.lexicon.trie)[0][::2]
    is_drug = (concept != NO_VALUE) & (names.kinds[concept] == ord(DRUG))
    drugs = Terms(*(column[is_drug] for column in (first, first + 1, concept, long)))
    terms.first[drugs.mention] += 2
    both = Terms(*map(np.concatenate, zip(terms, drugs, strict=True)))
    kept = np.flatnonzero(both.first < both.stop)
    return Terms(*(column[kept[np.argsort(both.first[kept])]] for column in both))


def _outside_cues(terms: Terms, cues: np.ndarray, lengths: np.ndarray) -> Terms:
    """Leaves out the terms that lie within a cue, such as "overdose"."""
    firsts = np.append(0, np.flatnonzero(cues != NO_VALUE))
    cue = firsts[np.searchsorted(firsts, terms.first, "right") - 1]
    is_outside = (cues[cue] == NO_VALUE) | (cue + lengths[cue] < terms.stop)
    return Terms(*(column[is_outside] for column in terms))
