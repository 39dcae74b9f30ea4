"""Which drugs are known to cause which events: the site's table and the built-in one. They answer question 1."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from noterep.adr.finding.grammar import DRUG, EVENT, data
from noterep.adr.finding.names import Names
from noterep.adr.finding.site_table import read_pairs
from noterep.adr.settings import BLEEDING, BLEEDING_SITES, Adr, plain_name
from noterep.core.errors import InputError
from noterep.text.cue_lists import expand

SITE, BUILT_IN = "site", "built-in, model-written"
_TYPICAL = frozenset(data("events")["typical"].split())


class Known(NamedTuple):
    """What the tables say of a drug and an event."""

    source: str  # SITE or BUILT_IN
    specific: bool = False  # worth a look whenever the event is new in someone who takes the drug
    serious: bool = False
    days: int | None = None  # how soon after the drug's start it usually comes; None for any time


class KnownReactions:
    """Tells whether a drug is known to cause an event.

    >>> known = KnownReactions(Adr(), Names(Adr()))
    >>> known("warfarin", "gastrointestinal bleeding")
    Known(source='built-in, model-written', specific=True, serious=True, days=None)
    """

    def __init__(self, settings: Adr, names: Names) -> None:
        table = data("known")
        self._names = names
        self._events: dict[str, dict[str, Known]] = defaultdict(dict)
        serious = self._event_names(table["serious"])
        for entry in table["reactions"]:
            also, specific = (self._event_names(entry.get(key, "")) for key in ("also", "specific"))
            facts = {
                event: Known(BUILT_IN, event in specific, event in serious, entry.get("days"))
                for event in sorted(also | specific)
            }
            for drug in self._with_members(entry["drugs"]):
                own = self._events[drug]
                own |= {event: fact for event, fact in facts.items() if fact.specific or event not in own}
        self.telling = frozenset(
            event for own in self._events.values() for event, fact in own.items() if fact.specific
        )
        # A drug's antidotes, each with the event that it implies.
        self.antidotes: dict[str, dict[str, str | None]] = defaultdict(dict)
        for entry in table["antidotes"]:
            antidotes = list(filter(None, names.look_up(DRUG, terms_of(entry["antidote"]))))
            for drug in self._with_members(entry["drugs"]):
                self.antidotes[drug] |= dict.fromkeys(antidotes, entry.get("event"))
        self._levels = {drug: sorted(self._event_names(own)) for drug, own in table["levels"].items()}
        self._findings, self._other_causes = (
            {
                event: sorted({*map(plain_name, terms_of(own)), *self._event_names(own)})
                for events, own in table[key].items()
                for event in self._event_names(events)
            }
            for key in ("findings", "other_causes")
        )
        self._treated: dict[str, set[str]] = defaultdict(set)
        for entry in table["treats"]:
            events = self._event_names(entry["events"])
            for drug in self._with_members(entry["drugs"]):
                self._treated[drug] |= events
        self._anti_infectives = self._with_members(table["anti_infectives"])
        self._infections = names.members("infection")
        for drug, event, is_specific in self._of_the_site(settings):
            fact = self._events[drug].get(event, Known(SITE, serious=event in serious))
            self._events[drug][event] = fact._replace(source=SITE, specific=fact.specific or is_specific)
        # The drugs that each abnormal result shows too much of.
        self.measured_by: dict[str | None, list[str]] = defaultdict(list)
        for drug in self._events:
            for level in self.levels(drug):
                self.measured_by[level].append(drug)

    def __call__(self, drug: str, event: str) -> Known | None:
        """Gives what is known of a drug and an event, by their names, or None.

        A narrower event is known too, but not specific: "acute pancreatitis" where the table has "pancreatitis".
        """
        own = self.events_of(drug)
        if event in own:
            return own[event]
        broader = own.get(event.partition(" ")[2]) or own.get(event.rpartition(" ")[2])
        return broader and broader._replace(specific=False)

    def events_of(self, drug: str) -> Mapping[str, Known]:
        """Gives the events that a drug is known to cause."""
        return self._events.get(drug, {})

    def is_telling(self, event: str) -> bool:
        """Tells whether an event is so typical of reactions that any drug may be suspected of it."""
        return event in self.telling or not _TYPICAL.isdisjoint(event.split())

    def treats(self, drug: str, event: str) -> bool:
        """Tells whether an event is a usual reason to give a drug."""
        is_its_infection = (
            drug in self._anti_infectives and event in self._infections and not self(drug, event)
        )
        return is_its_infection or event in self._treated.get(drug, ())

    def levels(self, drug: str) -> list[str]:
        """Names the results that show too much of a drug."""
        return [f"{drug} level", f"high {drug} level", *self._levels.get(drug, ())]

    def findings(self, event: str) -> list[str]:
        """Names the abnormal results that confirm an event."""
        return [event, *self._findings.get(event, ())]

    def other_causes(self, drug: str, event: str) -> list[str]:
        """Names the disorders that commonly cause an event, but for those that the drug itself is known to cause."""
        return [cause for cause in self._other_causes.get(event, ()) if not self(drug, cause)]

    def classes(self, drug: str) -> list[str]:
        """Names a drug's classes, by which a note may go on to speak of it."""
        return self._names.classes(drug)

    def pairs(self) -> Iterator[tuple[str, str, Known]]:
        """Yields every drug and event of the tables, in order."""
        for drug, own in sorted(self._events.items()):
            yield from ((drug, event, fact) for event, fact in sorted(own.items()))

    def _of_the_site(self, settings: Adr) -> Iterator[tuple[str, str, bool]]:
        """Yields the site's pairs. One that the config spells out is specific; a table has far too many for that."""
        names, is_table = self._names, isinstance(settings.known_reactions, str)
        listed = read_pairs(str(settings.known_reactions)) if is_table else settings.known_pairs
        drugs = names.look_up(DRUG, list(listed))
        if is_table and not any(drugs):
            raise InputError(
                f"adr.known_reactions: {settings.known_reactions} names no drug that noterep knows."
            )
        if not is_table and None in drugs:
            raise InputError(
                f"adr.known_reactions: {list(listed)[drugs.index(None)]} is no drug that noterep knows."
            )
        terms = sorted({term for own in listed.values() for term in own})
        events = dict(zip(terms, self._events_by_term(terms), strict=True))
        for name, own in zip(drugs, listed.values(), strict=True):
            if name:
                for drug in names.members(name) if names.is_class(name) else [name]:
                    yield from ((drug, event, not is_table) for term in own for event in events[term])

    def _with_members(self, listed: str) -> set[str]:
        return {name for term in terms_of(listed) for name in self._names.members(term)}

    def _event_names(self, listed: str) -> set[str]:
        return set().union(*self._events_by_term(terms_of(listed)))

    def _events_by_term(self, terms: list[str]) -> Iterator[set[str]]:
        """Yields the names that each term covers. One that the lexicon lacks is its own name."""
        for term, name in zip(terms, self._names.look_up(EVENT, terms), strict=True):
            yield {BLEEDING, *BLEEDING_SITES} if name == BLEEDING else {name or plain_name(term)}


def terms_of(listed: str) -> list[str]:
    """Splits a list of known.yaml into its terms."""
    defined = {name: terms.split(",") for name, terms in data("known")["define"].items()}
    return [term for pattern in listed.split(",") for term in expand(pattern, defined) if term]
