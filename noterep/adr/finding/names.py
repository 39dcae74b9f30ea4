"""The drugs and events that the finder can see, and what it calls them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.finding.added_terms import NO_CONCEPT, Terms, concepts_of, extended, lexicon_of, names_in
from noterep.adr.finding.grammar import DRUG, EVENT, LAB, TEST, THING, data
from noterep.adr.settings import Adr, plain_name
from noterep.core.arrays import mask
from noterep.text.annotator import Annotator
from noterep.text.cue_lists import expand
from noterep.text.lexicon import Lexicon
from noterep.text.settings import ContextCues, ContextSetting

# To the annotator these negate. But a reaction that has ended did happen, and is often told in just these words.
_ENDINGS = ("resolved", "subsided", "gone", "went away", "disappeared", "abated", "ceased", "resolution of")
_KINDS = {"drug": DRUG, "disorder": EVENT, "lab": LAB, "vital": LAB, "test": TEST}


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
        built_in, own = Annotator.from_config(None, ContextCues(**cues)), data("events")
        added = lexicon_of(
            ("drug", settings.drug_terms),
            ("disorder", settings.event_terms),
            ("drug", _expanded(own["drugs"])),
            ("disorder", _expanded(own["terms"])),
        )
        self.annotator, self._annotator_built_in = extended(built_in, added), built_in
        ids = self.annotator.lexicon.concept_ids.to_pylist()
        self._places = {concept_id: place for place, concept_id in enumerate(ids)}
        self._listed = {DRUG: settings.drugs, EVENT: settings.events}
        self._classes: dict[str, list[str]] = {}

        # For each concept: the character of its kind of item, and its name.
        self.kinds = np.array([ord(_KINDS.get(each.partition("/")[0], THING)) for each in ids], np.uint16)
        others = concepts_of(self._built_in, own["not_drugs"])
        self.kinds[others[others != NO_CONCEPT]] = ord(THING)
        self.of_concepts = np.array(
            list(map(plain_name, self._built_in.names.to_pylist() + names_in(added))), object
        )
        self._rename(DRUG, settings.drug_terms)
        self._rename(EVENT, settings.event_terms)

        self._names = {kind: set(self.of_concepts[self.kinds == ord(kind)]) for kind in (DRUG, EVENT, LAB)}
        catalog = self._built_in.catalog
        above = np.setdiff1d(catalog.parents, catalog.ingredients)
        self._class_names = set(self.of_concepts[above[above < len(self._built_in.concept_ids)]])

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
        concepts = concepts_of(self.annotator.lexicon, terms)
        fits = (concepts != NO_CONCEPT) & (self.kinds[concepts] == ord(kind))
        found = [
            self.of_concepts[each] if is_fit else None for each, is_fit in zip(concepts, fits, strict=True)
        ]
        typed = map(plain_name, terms)
        return [
            name if name in self._names[kind] else other for name, other in zip(typed, found, strict=True)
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
        """Names a drug, class or disorder, and all that is below it."""
        return {*self.of_concepts[self._below([drug])], *filter(None, [self.drug(drug)])}

    def is_class(self, drug: str) -> bool:
        return drug in self._class_names

    def classes(self, drug: str) -> list[str]:
        """Names a drug's classes, nearest first."""
        if drug not in self._classes:
            found = (name for each in self._ids([drug]) for name in self._built_in.drug_classes(each))
            self._classes[drug] = list(map(plain_name, found))
        return self._classes[drug]

    @property
    def _built_in(self) -> Lexicon:
        return self._annotator_built_in.lexicon

    def _ids(self, terms: Sequence[str]) -> list[str]:
        concepts = concepts_of(self._built_in, terms)
        return self._built_in.concept_ids.take(concepts[concepts != NO_CONCEPT]).to_pylist()

    def _below(self, terms: Sequence[str]) -> list[int]:
        """Gives the built-in concepts of some terms, and all below them."""
        ids = self._built_in.descendants(self._ids(terms))
        return [self._places[each] for each in ids if each in self._places]

    def _rename(self, kind: str, listed: Terms) -> None:
        """Gives each listed name to the built-in concepts that it stands for. The later of these rules win.

        They are the concepts with one of its terms inside their name, as "vaginal bleeding" has; those below its
        terms' concepts, if the config lists it; and its terms' own.
        """
        lexicon = lexicon_of(("", listed))
        inside = concepts_of(
            lexicon, self.of_concepts[: len(self._built_in.concept_ids)].tolist(), whole=False
        )
        names = names_in(lexicon)
        renamed = {place: names[inside[place]] for place in np.flatnonzero(inside != NO_CONCEPT).tolist()}
        below = {name: self._below([name, *listed[name]]) for name in self._listed[kind] or ()}
        for name in sorted(below, key=lambda name: -len(below[name])):
            renamed |= dict.fromkeys(below[name], name)
        renamed |= {self._places[each]: name for name in listed for each in self._ids([name, *listed[name]])}
        for place, name in renamed.items():
            if self.kinds[place] == ord(kind):
                self.of_concepts[place] = name


def _expanded(listed: Terms) -> Terms:
    return {
        name: [term for each in patterns for term in expand(each, {})] for name, patterns in listed.items()
    }
