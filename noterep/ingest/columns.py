"""Matching a file's column names to ours."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from noterep.core.errors import InputError

TITLE_LINES = 50  # among which a header is looked for


def plain(name: str) -> str:
    """Reduces a column's name to small letters and digits, so that its spellings compare equal."""
    return re.sub(r"[\W_]+", "", name).lower()


class MissingColumnsError(InputError):
    """A file lacks a column that it needs, and so may be another kind of table."""


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)  # ours: theirs
    keep_others: bool = False
    excused: Mapping[str, str] = field(default_factory=dict)  # a required column: one that can replace it
    partition: Mapping[str, str | None] = field(default_factory=dict)  # columns that the file's folders give

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.renamed) - set(self.known)):
            known = ", ".join(self.known)
            raise InputError(f"`columns` maps ours to theirs; {unknown[0]} is not one of {known}.")

    @property
    def known(self) -> list[str]:
        return [*self.required, *self.optional]

    def missing(self, header: Sequence[str]) -> list[str]:
        present = {plain(name) for name in (*header, *self.partition)}
        excused = {
            name for name, other in self.excused.items() if plain(self.renamed.get(other, other)) in present
        }
        required = [name for name in self.required if name not in excused]
        needed = [self.renamed.get(name, name) for name in dict.fromkeys([*required, *self.renamed])]
        return [name for name in needed if plain(name) not in present]

    def names_in(self, header: Sequence[str], path: str) -> dict[str, str]:
        """Maps each of our column names to the name that it has in the header."""
        return {ours: header[position] for ours, position in self.locate(header, path).items()}

    def locate(self, header: Sequence[str], path: str) -> dict[str, int]:
        """Finds each column's position in the header. Errors never quote the header: it may be a row of data."""
        if missing := self.missing(header):
            raise MissingColumnsError(
                f"{path}: no column {', '.join(missing)}. If it has another name, set `columns: {{ours: theirs}}`."
            )
        return self._positions(header, path)

    def constants(self, path: str) -> dict[str, str | None]:
        """Gives the partition's values under our column names."""
        values = list(self.partition.values())
        return {ours: values[place] for ours, place in self._positions(list(self.partition), path).items()}

    def _positions(self, header: Sequence[str], path: str) -> dict[str, int]:
        positions: dict[str, int] = {}
        for ours in self.known:
            wanted = plain(self.renamed.get(ours, ours))
            found = [position for position, name in enumerate(header) if plain(name) == wanted]
            if len(found) > 1:
                raise InputError(f"{path}: {len(found)} columns are named {self.renamed.get(ours, ours)}.")
            if found:
                positions[ours] = found[0]
        if self.keep_others:
            taken = set(positions.values())
            for position, name in enumerate(header):
                name = re.sub(r"\W+", "_", name.strip()).strip("_").lower()
                if name and position not in taken and positions.setdefault(name, position) != position:
                    raise InputError(f"{path}: two columns are named {name}.")
        return positions
