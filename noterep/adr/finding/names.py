"""The drugs and events that the finder can see, and what it calls them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.finding.grammar import DRUG, EVENT, LAB, TEST, THING, data
from noterep.adr.settings import Adr, plain_name
from noterep.core.arrays import mask
from noterep.text.annotator import Annotator
from noterep.text.catalog import Catalog
from noterep.text.cue_lists import expand
from noterep.text.lexicon import Lexicon, compile_lexicon, term_table
from noterep.text.matcher import match
from noterep.text.settings import ContextCues, ContextSetting
from noterep.text.tokenizer import tokenize
from noterep.text.trie import Trie

# To the annotator these negate. But a reaction that has ended did happen, and is often told in just these words.
_ENDINGS = ("resolved", "subsided", "gone", "went away", "disappeared", "abated", "ceased", "resolution of")
_ADDED = "/added/"  # between the group and the name in an id, so that it is none of the lexicon's
_KINDS = {"drug": DRUG, "disorder": EVENT, "lab": LAB, "vital": LAB, "test": TEST}

Terms = Mapping[str, Sequence[str]]


class Names:
    """The built-in lexicon with the config's terms added, and a plain name for each of its concepts.

    The site's own `lexicon` plays no part, so that names mean the same under any.

    >>> names = Names(Adr())
    >>> names.drug("Coumadin"), names.event("melena"), names.drug("warfrin")
    ('warfarin', 'gastrointestinal bleeding', None)
    """

    def __init__(self, settings: Adr, context: ContextSetting = None) -> None:
        cues = (context or ContextCues()).model_dump()
        cues["pseudo"] += _ENDINGS
        built_in = Annotator.from_config(None, ContextCues(**cues))
        own = data("events")
        added = [
            _terms("drug", settings.drug_terms),
            _terms("disorder", settings.event_terms),
            _terms("drug", _expanded(own["drugs"])),
            _terms("disorder", _expanded(own["terms"])),
        ]
        self._built_in = built_in.lexicon
        self.annotator = Annotator._of(_extended(built_in.lexicon, compile_lexicon(added)), built_in.rules)
        ids = self.annotator.lexicon.concept_ids.to_pylist()
        self._places = {concept_id: place for place, concept_id in enumerate(ids)}
        # For each concept: the character of its kind of item, and its name.
        self.kinds = np.array([ord(_KINDS.get(each.partition("/")[0], THING)) for each in ids], np.uint16)
        plain = [
            *self._built_in.names.to_pylist(),
            *(each.partition(_ADDED)[2] for each in ids[len(self._built_in.names) :]),
        ]
        self.of_concepts = np.array([plain_name(name) for name in plain], object)
        self._rename(DRUG, settings.drug_terms, within_names=True, below=bool(settings.drugs))
        self._rename(EVENT, settings.event_terms, within_names=True, below=bool(settings.events))
        others = _concepts(self.annotator.lexicon, own["not_drugs"], whole=True)
        self.kinds[others[(others >= 0) & (others < len(self._built_in.names))]] = ord(THING)
        self._all = {kind: set(self.of_concepts[self.kinds == ord(kind)]) for kind in (DRUG, EVENT, LAB)}
        self._listed = {DRUG: settings.drugs, EVENT: settings.events}

    def drug(self, term: str) -> str | None:
        """Gives the name of the drug that a typed name or term stands for, or None if there is no such drug."""
        return self.look_up(DRUG, [term])[0]

    def event(self, term: str) -> str | None:
        """Gives the name of the event that a typed name or term stands for, or None if the lexicon lacks it.

        The finder also reports events that the lexicon lacks. Their name is `plain_name` of the note's words.
        """
        return self.look_up(EVENT, [term])[0]

    def look_up(self, kind: str, terms: Sequence[str]) -> list[str | None]:
        """Gives the name of each term that is a drug, an event or a result, whichever `kind` says."""
        concepts = _concepts(self.annotator.lexicon, terms, whole=True)
        return [
            name
            if (name := plain_name(term)) in self._all[kind]
            else self.of_concepts[concept]
            if concept >= 0 and self.kinds[concept] == ord(kind)
            else None
            for term, concept in zip(terms, concepts, strict=True)
        ]

    def is_wanted(self, kind: str, name: str) -> bool:
        """Tells whether the config asks for a drug or an event."""
        listed = self._listed[kind]
        return not listed or name in listed

    def are_wanted(self, names: np.ndarray, is_drug: np.ndarray) -> np.ndarray:
        """Does what `is_wanted` does, for many names."""
        drugs, events = (
            mask(pc.is_in(pa.array(names, pa.string()), pa.array(list(listed)))) if listed else True
            for listed in self._listed.values()
        )
        return np.where(is_drug, drugs, events)

    def members(self, drug: str) -> set[str]:
        """Names a drug or class, and all the drugs below it."""
        below = self._below(_concepts(self._built_in, [drug], whole=True))
        return {*self.of_concepts[below], *filter(None, [self.drug(drug)])}

    def classes(self, drug: str) -> list[str]:
        """Names a drug's classes, nearest first."""
        (concept,) = _concepts(self._built_in, [drug], whole=True)
        found = (
            self._built_in.drug_classes(self._built_in.concept_ids[concept].as_py()) if concept >= 0 else []
        )
        return list(map(plain_name, found))

    def _below(self, concepts: np.ndarray) -> list[int]:
        ids = self._built_in.descendants(self._built_in.concept_ids.take(concepts[concepts >= 0]).to_pylist())
        return [self._places[each] for each in ids if each in self._places]

    def _rename(self, kind: str, listed: Terms, *, within_names: bool, below: bool) -> None:
        """Gives a listed name to the concepts of its terms.

        `within_names` adds those with a term in their name, as "vaginal bleeding" has, and `below` their descendants.
        """
        own = {name: _concepts(self._built_in, [name, *terms], whole=True) for name, terms in listed.items()}
        renamed: dict[int, str] = {}
        if within_names:
            lexicon = compile_lexicon([_terms("", listed)])
            inside = _concepts(lexicon, self.of_concepts.tolist(), whole=False)
            ids = lexicon.concept_ids.to_pylist()
            renamed = {
                place: ids[inside[place]].removeprefix(_ADDED)
                for place in np.flatnonzero(inside >= 0).tolist()
            }
        if below:  # the narrowest name has the last word
            for name, places in sorted(
                ((name, self._below(own[name])) for name in own), key=lambda each: -len(each[1])
            ):
                renamed |= dict.fromkeys(places, name)
        renamed |= {place: name for name, places in own.items() for place in places[places >= 0].tolist()}
        for place, name in renamed.items():
            if place < len(self._built_in.concept_ids) and self.kinds[place] == ord(kind):
                self.of_concepts[place] = name


def _expanded(listed: Terms) -> Terms:
    return {
        name: [term for each in patterns for term in expand(each, {})] for name, patterns in listed.items()
    }


def _terms(group: str, listed: Terms) -> pa.Table:
    rows = [(f"{group}{_ADDED}{name}", term) for name, terms in listed.items() for term in (name, *terms)]
    return term_table(*map(list, zip(*rows, strict=True)))


def _concepts(lexicon: Lexicon, terms: Iterable[str], *, whole: bool) -> np.ndarray:
    """Finds for each term the concept that all of it stands for, or else any part of it. Without one it is -1."""
    found = [np.empty(0, np.int64)]
    for tokens in tokenize(pa.array(terms, pa.large_string())):
        first, stop, concept = match(tokens, lexicon.trie)
        term = np.searchsorted(tokens.bounds, first, "right") - 1
        counts = (first == tokens.bounds[term]) & (stop == tokens.bounds[term + 1]) | (not whole)
        found.append(np.full(len(tokens.bounds) - 1, -1))
        found[-1][term[counts]] = concept[counts]
    return np.concatenate(found)


def _extended(lexicon: Lexicon, added: Lexicon) -> Lexicon:
    """Puts another lexicon's concepts after a lexicon's own. A term that both have goes to the added one."""
    keys = np.concatenate([added.trie.keys, lexicon.trie.keys])
    shifted = added.trie.nodes + 2 * len(lexicon.concept_ids) * (added.trie.nodes > 1)
    nodes = np.concatenate([shifted, lexicon.trie.nodes])
    phrases, first = np.unique(keys[nodes > 1], return_index=True)
    trie = Trie.build(phrases, (nodes[nodes > 1][first] >> 1) - 1, keys[nodes & 1 == 1])
    ids = pa.concat_arrays([lexicon.concept_ids, added.concept_ids])
    return replace(lexicon, trie=trie, concept_ids=ids, catalog=Catalog.build(ids))
