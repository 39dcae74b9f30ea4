"""The config's `adr`."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from noterep.core.settings import Location, Section, as_several
from noterep.nn.settings import TrainingSettings
from noterep.text.settings import TextSettings
from noterep.timeline.settings import TimelineSettings

LONGEST_NAME = 80  # characters; each question has a name, and shares the encoder's tokens with the note
ALL: Final = "all"
BLEEDING = "bleeding"  # with no site stated

_DRUGS = {
    "apixaban": "eliquis",
    "clopidogrel": "plavix; iscover",
    "dabigatran": "pradaxa; pradax; prazaxa",
    "enoxaparin": "lovenox; clexane; inhixa",
    "rivaroxaban": "xarelto",
    "warfarin": "coumadin; jantoven; marevan",
}
_BLEEDS = ("bleed", "bleeds", "bleeding", "hemorrhage", "hemorrhages")


def _bleeds(*sites: str) -> str:
    return "; ".join(f"{site} {bleed}" for site in sites for bleed in _BLEEDS)


_EVENTS = {
    BLEEDING: "; ".join(_BLEEDS) + "; bled; rebleed; rebleeding; hemorrhaging; hemorrhaged",
    "gastrointestinal bleeding": _bleeds("gastrointestinal", "gi", "rectal", "diverticular", "variceal")
    + "; GIB; UGIB; LGIB; melena; melaena; melenic; melanotic stool; melanotic stools; hematochezia; BRBPR"
    "; blood per rectum; hematemesis; coffee ground emesis; black stool; black stools; tarry stool; tarry stools"
    "; bloody stool; bloody stools; maroon stool; maroon stools; blood in stool; blood in the stool",
    "intracranial bleeding": _bleeds(
        "intracranial", "intracerebral", "cerebral", "intraparenchymal", "subarachnoid", "subdural", "brain"
    )
    + "; subdural hematoma; subdural hematomas; hemorrhagic stroke; hemorrhagic conversion; ICH; SAH; SDH",
    "hematuria": "blood in urine; blood in the urine; bloody urine",
    "epistaxis": "nosebleed; nosebleeds; " + _bleeds("nose", "nasal"),
    "hemoptysis": "coughing up blood; " + _bleeds("pulmonary", "alveolar"),
    "hematoma": "hematomas; hemarthrosis; hemoperitoneum; " + _bleeds("retroperitoneal"),
}
BLEEDING_SITES = frozenset(_EVENTS) - {BLEEDING}
_BUILT_IN = {
    name: tuple(dict.fromkeys(f"{name}; {terms}; {f'{name}; {terms}'.replace('hem', 'haem')}".split("; ")))
    for name, terms in (_DRUGS | _EVENTS).items()
}


def plain_name(name: str) -> str:
    """Puts a name in small letters, and strips the punctuation that a sentence would put around it."""
    words = re.sub(r"[\s\x00-\x1f-]+", " ", unicodedata.normalize("NFKC", name).casefold())
    return words.strip(" .,;:")


def _checked(term: str) -> str:
    if not any(map(str.isalnum, term)) or len(term) > LONGEST_NAME:
        raise ValueError(f"a name or term needs a letter or digit, and at most {LONGEST_NAME} characters")
    return term.strip()


def _with_built_in_terms(listed: Any) -> Any:
    """Turns a list of names, or a mapping of names to terms, into each name's terms.

    A name that noterep knows brings its own, unless it is given some. `all` becomes None.
    """
    if listed in (ALL, None):
        return None
    if isinstance(listed, list | tuple) and all(isinstance(name, str) for name in listed):
        listed = dict.fromkeys(listed)
    if not isinstance(listed, dict):
        raise ValueError("give a list of names, or `all`, or each name's terms, as in {heparin: [UFH]}")
    return {
        name: _BUILT_IN.get(plain_name(str(name)), ()) if terms is None else terms
        for name, terms in listed.items()
    }


_Term = Annotated[str, AfterValidator(_checked)]
_Name = Annotated[_Term, AfterValidator(plain_name)]
Terms = Annotated[dict[_Name, tuple[_Term, ...]], Field(min_length=1)]
_Listed = Annotated[Terms | None, BeforeValidator(_with_built_in_terms)]
_Pairs = dict[_Name, Annotated[tuple[_Name, ...], BeforeValidator(as_several)]]
_Known = Annotated[
    Annotated[_Pairs, Tag("pairs")] | Annotated[Location, Tag("path")],
    Discriminator(lambda known: "pairs" if isinstance(known, dict) else "path"),
]


class Adr(Section):
    encoder: str = Field("emilyalsentzer/Bio_ClinicalBERT", min_length=1)
    drugs: _Listed = None  # all
    events: _Listed = None
    known_reactions: _Known = Field(default_factory=dict)  # answers question 1
    paragraph_sentences: int = Field(20, ge=1, le=1000)
    irrelevant_per_answer: int = Field(8, ge=1)
    learning_rate: float | None = Field(None, gt=0, lt=1)  # by default, what suits the encoder's size
    batch_size: int = Field(16, ge=1)
    epochs: int = Field(3, ge=1)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @field_validator("encoder")
    @classmethod
    def _folder_beside_the_config(cls, name: str, info: ValidationInfo) -> str:
        folder = os.path.normpath((info.context or {}).get("folder", Path.cwd()) / Path(name).expanduser())
        return folder if name.startswith((".", "/", "~")) or Path(folder).is_dir() else name

    @model_validator(mode="after")
    def _lists_agree(self) -> Self:
        owners: dict[str, tuple[str, str]] = {}
        for key, listed in (("drugs", self.drug_terms), ("events", self.event_terms)):
            for name, terms in listed.items():
                for term in (name, *terms):
                    if (owner := owners.setdefault(plain_name(term), (key, name))) != (key, name):
                        raise ValueError(f"{term} is listed under both {owner[1]} and {name}")
        for drug, events in self.known_pairs.items():
            for names, own in (({drug}, self.drugs), (set(events), self.events)):
                if own and (strange := names - set(own)):
                    raise ValueError(
                        f"known_reactions: {min(strange)} is not a name under `drugs` or `events`"
                    )
        return self

    @property
    def drug_terms(self) -> Terms:
        """The listed drugs with their terms. Under `all`, those whose names and terms noterep fixes."""
        return self.drugs or {name: _BUILT_IN[name] for name in _DRUGS}

    @property
    def event_terms(self) -> Terms:
        """The listed events with their terms. Under `all`, those whose names and terms noterep fixes."""
        return self.events or {name: _BUILT_IN[name] for name in _EVENTS}

    @property
    def known_pairs(self) -> dict[str, tuple[str, ...]]:
        """Each drug's known events, where the config spells them out and does not name a table."""
        return self.known_reactions if isinstance(self.known_reactions, dict) else {}

    def names(self) -> dict[str, str]:
        """Maps each term of `drug_terms` and `event_terms` to the name that it stands for."""
        listed = self.drug_terms | self.event_terms
        return {plain_name(term): name for name, terms in listed.items() for term in (name, *terms)}


class AdrSettings(TimelineSettings, TextSettings, TrainingSettings):
    adr: Adr | None = None

    @property
    def adr_settings(self) -> Adr:
        """The section, or its defaults. The `adr` commands need none; only with one does `refresh` keep a worklist."""
        return self.adr or Adr()


def covers(general: str | None, name: str | None) -> bool:
    """Tells whether what is said of one drug or event holds for another. None stands for any."""
    return general in (None, name) or (general == BLEEDING and name in BLEEDING_SITES)
