"""Patient vectors, risk scores and adverse drug reactions from clinical notes.

`open` reads a warehouse that the commands wrote. `Annotator`, `find_reactions` and `naranjo_score` need none.
Each name is imported on first use, so importing this is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noterep.adr.finding.finder import find_reactions as find_reactions
    from noterep.adr.finding.results import Reaction as Reaction
    from noterep.adr.scale import naranjo_score as naranjo_score
    from noterep.api.store import open as open
    from noterep.core.errors import InputError as InputError
    from noterep.text.annotator import Annotator as Annotator
    from noterep.text.mentions import Mention as Mention

_HOMES = {
    "open": "api.store",
    "Annotator": "text.annotator",
    "Mention": "text.mentions",
    "InputError": "core.errors",
    "naranjo_score": "adr.scale",
    "find_reactions": "adr.finding.finder",
    "Reaction": "adr.finding.results",
}
# Not `open`, which would hide the built-in one.
__all__ = ["Annotator", "InputError", "Mention", "Reaction", "find_reactions", "naranjo_score"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'noterep' has no attribute {name!r}")
    return getattr(import_module(f"noterep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
