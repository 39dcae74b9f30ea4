"""The kinds of feature set. Their defaults are the settings of Dubois et al.

The kind `name` is the module `name` here, with a class `Name` that follows `base.Representation` and a class `NameSpec`
of its settings. Nothing else lists the kinds, and each is imported only when a config or a warehouse has it.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import PlainValidator, SerializeAsAny

from noterep.core.settings import Section

if TYPE_CHECKING:
    from noterep.features.base import Representation


class Spec(Section):
    """A feature set's settings, and what a job needs to know of it before it is fitted."""

    kind: str
    has_concept_vectors: ClassVar[bool] = True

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
