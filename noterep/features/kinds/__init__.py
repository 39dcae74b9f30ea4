"""The kinds of feature set. Their defaults are the settings of Dubois et al.

The kind `name` is the module `name` here, with a class `Name` that follows `base.Representation` and a class `NameSpec`
of its settings. Nothing else lists the kinds, and each is imported only when a config or a warehouse has it.
"""

import pkgutil
from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SerializeAsAny

from noterep.core.settings import Section, as_several

if TYPE_CHECKING:
    from noterep.features.base import Corpus, Representation

TokenKind = Literal["concepts", "words", "codes"]


def in_order(tokens: Collection[str]) -> tuple[str, ...]:
    """Lists some kinds of token once each and always alike, since their order means nothing."""
    return tuple(kind for kind in get_args(TokenKind) if kind in tokens)


class Spec(Section):
    """A feature set's settings, and what a job needs to know of it before it is fitted."""

    kind: str
    has_concept_vectors: ClassVar[bool] = True
    learns_diagnoses: ClassVar[bool] = False  # which are then kept out of its codes

    @property
    def reads(self) -> tuple[str, ...]:
        """The kinds of token that it asks for."""
        return ("concepts",)

    @property
    def files(self) -> tuple[str, ...]:
        """Files whose contents are part of the definition."""
        return ()

    @property
    def is_network(self) -> bool:
        return False

    @property
    def encodes_notes(self) -> bool:
        return False

    def check_usable(self) -> None:
        """Says what it lacks besides `files`, such as an extra, before a job does any work."""


class TokenSpec(Spec):
    """The settings of a kind that is fitted on a vocabulary."""

    tokens: Annotated[
        tuple[TokenKind, ...], BeforeValidator(as_several), Field(min_length=1), AfterValidator(in_order)
    ] = ("concepts",)

    @property
    def reads(self) -> tuple[str, ...]:
        return self.tokens


def fit_spec(spec: Spec, corpus: "Corpus") -> "Representation":
    """Fits a feature set, or a part of one, on the tokens that it asks for."""
    return representation_of(spec.kind).fit(spec, corpus.reading(spec))


def representation_of(kind: str) -> "type[Representation]":
    return getattr(import_module(f"{__name__}.{kind}"), kind.capitalize())


def read_spec(settings: Any, context: Any = None) -> Spec:
    """Checks a feature set's settings by the rules of the kind that they name."""
    if isinstance(settings, Spec):
        return settings
    kinds = [module.name for module in pkgutil.iter_modules(__path__)]
    if not isinstance(settings, dict) or settings.get("kind") not in kinds:
        raise ValueError(f"give its `kind`, which is one of {', '.join(kinds)}")
    spec = getattr(import_module(f"{__name__}.{settings['kind']}"), f"{settings['kind'].capitalize()}Spec")
    return spec.model_validate(settings, context=context)


AnySpec = Annotated[
    Spec, PlainValidator(lambda settings, info: read_spec(settings, info.context)), SerializeAsAny()
]
