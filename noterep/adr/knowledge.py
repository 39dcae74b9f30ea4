"""What the worklist and the cases need to know of drugs and events: which names overlap, and what is worth linking."""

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
        self._names: dict[str, str | None] = {}
        self._watches: dict[tuple[str, str], Watch | None] = {}

    def name_of(self, term: str) -> str | None:
        """Gives the name of the drug or event that a term stands for, or None if the lexicon lacks it."""
        if term not in self._names:
            self._names[term] = self.finder.names.drug(term) or self.finder.names.event(term)
        return self._names[term]

    def covers(self, general: str | None, name: str | None) -> bool:
        """Tells whether what is said of one drug or event holds for another. None stands for any.

        A class covers its drugs, "bleeding" each of its sites, and "pancreatitis" "acute pancreatitis".
        """
        if general is None or general == name:
            return True
        return name is not None and (general in self._hierarchy.above(name) or name.endswith(f" {general}"))

    def related(self, one: str, other: str) -> bool:
        return self.covers(one, other) or self.covers(other, one)

    def is_same_pair(self, one: Pair, other: Pair) -> bool:
        return self.related(one.drug, other.drug) and self.related(one.event, other.event)

    def specificity(self, drug: str | None, event: str | None) -> tuple[int, ...]:
        """Gives a sort key that puts the more particular pairs last."""
        names = [name for name in (drug, event) if name]
        depth = sum(len(self._hierarchy.above(name)) for name in names)
        return drug is not None, event is not None, depth, sum(map(len, names))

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

    def watch(self, drug: str, event: str) -> Watch | None:
        """Tells whether an event is worth a look when it follows a drug, though no note suspects the drug."""
        if (drug, event) not in self._watches:
            self._watches[drug, event] = self._watch(drug, event)
        return self._watches[drug, event]

    def _watch(self, drug: str, event: str) -> Watch | None:
        table = self.finder.known
        if (known := table.events_of(drug).get(event)) is None or table.treats(drug, event):
            return None
        if known.specific:
            return Watch(known.serious, known.days)
        is_telling = known.serious or table.is_telling(event)
        is_chosen = sum(each.source == SITE for each in table.events_of(drug).values()) <= _FEW_EVENTS
        return (
            Watch(known.serious, known.days or _SITE_DAYS)
            if known.source == SITE and (is_telling or is_chosen)
            else None
        )


def knowledge_of(job: Job[AdrSettings]) -> Knowledge:
    config = job.config
    return job.once("ADR knowledge", lambda: Knowledge(ReactionFinder(config.adr_settings, config.context)))
