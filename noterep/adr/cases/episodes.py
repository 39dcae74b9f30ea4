"""Gathers one patient's claims into episodes, each of which is a case."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from noterep.adr.cases.claims import DAY, Basis, Claim
from noterep.adr.knowledge import Knowledge

EPISODE = 90 * DAY  # after so long, other words for the same reaction tell of a new one
_COPIED = 180 * DAY  # and after so long without a mention, so do the same words
_TOGETHER = 7 * DAY
_MOST_SUSPECTS = 2  # of an event that no note puts down to any drug


@dataclass
class Episode:
    """A reaction under its most specific names, with its claims in order of time."""

    drug: str
    event: str
    claims: list[Claim] = field(default_factory=list)
    signs: list[Claim] = field(default_factory=list)  # other events of those days that the drug explains
    wordings: set[str] = field(default_factory=set)
    last_news: int | None = None  # when a note last told of it as current, in words of its own

    @property
    def best(self) -> Claim:
        return max(self.claims, key=lambda claim: (claim.basis, claim.confidence))

    @property
    def start(self) -> int:
        return self.claims[0].time

    def is_timely(self, claim: Claim) -> bool:
        """Tells whether a claim of the same reaction belongs to this episode, and not to a later one."""
        if claim.basis == Basis.PAST:
            return True
        if claim.passage.wording in self.wordings and claim.time - self.claims[-1].time <= _COPIED:
            return True
        if claim.basis == Basis.ANSWERED and claim.time == self.claims[-1].time:
            return True
        return self.last_news is not None and claim.time - self.last_news <= EPISODE

    def add(self, claim: Claim, knowledge: Knowledge) -> None:
        if claim.basis != Basis.PAST or self.last_news is None:  # a recollection does not rename it
            self.drug = claim.drug if knowledge.covers(self.drug, claim.drug) else self.drug
            self.event = claim.event if knowledge.covers(self.event, claim.event) else self.event
        if claim.basis != Basis.PAST and (claim.passage.wording not in self.wordings or not self.last_news):
            self.last_news = claim.time
        self.claims.append(claim)
        self.wordings |= {claim.passage.wording} - {""}


def episodes(claims: Iterable[Claim], knowledge: Knowledge) -> list[Episode]:
    """Gives each claim to the episode of the same drug and event that is under way, or else to a new one."""
    found: list[Episode] = []
    for claim in sorted(claims, key=_order):
        fitting = [
            each for each in reversed(found) if knowledge.is_same_pair(each, claim) and each.is_timely(claim)
        ]
        if not fitting:
            found.append(Episode(claim.drug, claim.event))
        own = max(
            fitting or found[-1:], key=lambda each: (each.drug == claim.drug) + (each.event == claim.event)
        )
        own.add(claim, knowledge)
    return _without_spare_links(found, knowledge)


def _order(claim: Claim) -> tuple[object, ...]:
    return claim.time, -claim.basis, -claim.confidence, claim.passage.note_id, claim.drug, claim.event


def _without_spare_links(found: list[Episode], knowledge: Knowledge) -> list[Episode]:
    """Drops each link that would only send a pharmacist to the same days of the same record again.

    That is one whose drug has a better case in that week, or whose event has its suspects already.
    """
    kept: list[Episode] = []
    for episode in sorted(found, key=lambda each: (each.best.basis, each.best.confidence), reverse=True):
        if all(claim.basis == Basis.LINKED for claim in episode.claims):
            of_drug = [
                each
                for each in kept
                if knowledge.related(each.drug, episode.drug) and _is_near(each, episode, _TOGETHER)
            ]
            of_event = [
                each.best.basis
                for each in kept
                if knowledge.related(each.event, episode.event) and _is_near(each, episode, EPISODE)
            ]
            if of_drug:
                of_drug[0].signs += episode.claims
            if of_drug or Basis.STATED in of_event or len(of_event) >= _MOST_SUSPECTS:
                continue
        kept.append(episode)
    return sorted(kept, key=lambda each: _order(each.claims[0]))


def _is_near(one: Episode, other: Episode, gap: int) -> bool:
    return one.last_news is not None and one.start - gap <= other.start <= one.last_news + gap
