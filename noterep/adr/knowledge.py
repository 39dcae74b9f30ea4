"""What the worklist and the cases need to know of drugs and events: which names overlap, and what is worth linking."""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple, Protocol

from noterep.adr.entries import CONFIG, RULES
from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.finding.known import SITE
from noterep.adr.hierarchy import Hierarchy
from noterep.adr.settings import AdrSettings
from noterep.job import Job
from noterep.text.annotator import Annotator

_SITE_DAYS = 90
_FEW_EVENTS = 20  # a table with more for a drug lists all that its label does


class Pair(Protocol):
    @property
    def drug(self) -> str: ...

    @property
    def event(self) -> str: ...


class Watch(NamedTuple):
    """Why an event is worth a look when it follows a drug."""

    is_serious: bool
    days: int | None  # how soon after the drug's start it must begin


class Knowledge:
    def __init__(self, finder: ReactionFinder) -> None:
        self.finder = finder
        lexicon = Annotator.default().lexicon
        self._hierarchy = Hierarchy(
            lexicon.catalog, finder.names.of_concepts[: len(lexicon.concept_ids)].tolist()
        )
        self._names: dict[str, str] = {}
        self._watched: dict[str, dict[str, Watch]] = {}
        self._covering: dict[str, frozenset[str]] = {}

    def name_of(self, term: str) -> str:
        """Gives the name of the drug or event that a term stands for, or the term if the lexicon lacks it."""
        if term not in self._names:
            self._names[term] = self.finder.names.drug(term) or self.finder.names.event(term) or term
        return self._names[term]

    def covers(self, general: str | None, name: str | None) -> bool:
        """Tells whether what is said of one drug or event holds for another. None stands for any.

        A class covers its drugs, "bleeding" each of its sites, and "pancreatitis" "acute pancreatitis".
        """
        return general is None or (name is not None and general in self._wider(name))

    def related(self, one: str, other: str) -> bool:
        return one in self._wider(other) or other in self._wider(one)

    def related_to_any(self, names: Iterable[str], others: Set[str]) -> list[str]:
        """Picks the names that are related to any of some others."""
        wider = set().union(*map(self._wider, others))
        return [name for name in names if name in wider or not others.isdisjoint(self._wider(name))]

    def is_same_pair(self, one: Pair, other: Pair) -> bool:
        return self.related(one.drug, other.drug) and self.related(one.event, other.event)

    def specificity(self, drug: str | None, event: str | None) -> tuple[int, ...]:
        """Gives a sort key that puts the more particular pairs last."""
        names = [name for name in (drug, event) if name]
        return drug is not None, event is not None, sum(len(self._wider(name)) for name in names)

    def drug_class(self, drug: str) -> str | None:
        return self._hierarchy.nearest_class(drug)

    def is_similar_drug(self, one: str, other: str) -> bool:
        own = self.drug_class(one)
        return self.related(one, other) or (own is not None and own == self.drug_class(other))

    def known_by(self, drug: str | None, event: str | None) -> str | None:
        """Gives the source of a yes to question 1, if a table lists the pair."""
        known = drug and event and self.finder.known(drug, event)
        return (CONFIG if known.source == SITE else RULES) if known else None

    def is_excess_of(self, drug: str, event: str) -> bool:
        """Tells whether an event is a result that shows too much of a drug, such as a high INR of warfarin."""
        return event in self.finder.known.levels(drug)

    def watched(self, drug: str) -> dict[str, Watch]:
        """Gives the events that are worth a look when they follow a drug, though no note suspects the drug."""
        if drug not in self._watched:
            self._watched[drug] = dict(self._watches(drug))
        return self._watched[drug]

    def _wider(self, name: str) -> frozenset[str]:
        """Gives a name, all that it is a kind of, and its last words."""
        if name not in self._covering:
            words = name.split()
            endings = (" ".join(words[first:]) for first in range(len(words)))
            self._covering[name] = frozenset({*self._hierarchy.above(name), *endings})
        return self._covering[name]

    def _watches(self, drug: str) -> Iterator[tuple[str, Watch]]:
        table = self.finder.known
        events = {
            event: known for event, known in table.events_of(drug).items() if not table.treats(drug, event)
        }
        are_chosen = sum(known.source == SITE for known in events.values()) <= _FEW_EVENTS
        for event, known in events.items():
            if known.specific:
                yield event, Watch(known.serious, known.days)
            elif known.source == SITE and (are_chosen or known.serious or event in table.telling):
                yield event, Watch(known.serious, known.days or _SITE_DAYS)


def knowledge_of(job: Job[AdrSettings]) -> Knowledge:
    config = job.config
    return job.once("ADR knowledge", lambda: Knowledge(ReactionFinder(config.adr_settings, config.context)))
