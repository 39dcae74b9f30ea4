"""Gathers one patient's claims into episodes, each of which is a case."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from noterep.adr.cases.claims import DAY, Basis, Claim
from noterep.adr.entries import REVIEWER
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

    @property
    def is_answered(self) -> bool:
        return any(each.source == REVIEWER for claim in self.claims for each in claim.answers.values())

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
        if claim.basis != Basis.PAST and (
            claim.passage.wording not in self.wordings or self.last_news is None
        ):
            self.last_news = claim.time
        self.claims.append(claim)
        self.wordings |= {claim.passage.wording} - {""}

    def absorb(self, other: "Episode") -> None:
        """Takes in a sign of this reaction. A link becomes a stated reaction by a sign that a note states."""
        self.signs += other.claims
        if other.best.basis > self.best.basis:
            self.claims = sorted([*self.claims, other.best], key=_order)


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
    return _without_spares(found, knowledge)


def _order(claim: Claim) -> tuple[object, ...]:
    return claim.time, -claim.basis, -claim.confidence, claim.passage.note_id, claim.drug, claim.event


def _without_spares(found: list[Episode], knowledge: Knowledge) -> list[Episode]:
    """Drops each episode that would only send a pharmacist to the same days of the same record again.

    That is a link or a high level whose drug has a better case in that week, or a link whose event has its suspects.
    """

    def is_level(episode: Episode) -> bool:
        return knowledge.is_excess_of(episode.drug, episode.event) and episode.best.basis >= Basis.LINKED

    kept: list[Episode] = []
    for episode in sorted(found, key=lambda each: (is_level(each), -each.best.basis, -each.best.confidence)):
        is_link = episode.best.basis == Basis.LINKED
        if (is_link or is_level(episode)) and not episode.is_answered:
            of_drug = (each for each in kept if knowledge.related(each.drug, episode.drug))
            if better := next((each for each in of_drug if _is_near(each, episode, _TOGETHER)), None):
                better.absorb(episode)
                continue
            of_event = (each for each in kept if knowledge.related(each.event, episode.event))
            suspects = [each.best.basis for each in of_event if _is_near(each, episode, EPISODE)]
            if is_link and (Basis.STATED in suspects or len(suspects) >= _MOST_SUSPECTS):
                continue
        kept.append(episode)
    return sorted(kept, key=lambda each: _order(each.claims[0]))


def _is_near(one: Episode, other: Episode, gap: int) -> bool:
    return one.last_news is not None and one.start - gap <= other.start <= one.last_news + gap
