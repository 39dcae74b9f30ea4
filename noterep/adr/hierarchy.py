"""The lexicon's hierarchy, by the plain names that cases have."""

from collections import defaultdict
from collections.abc import Sequence

from noterep.adr.settings import BLEEDING, BLEEDING_SITES, plain_name
from noterep.text.catalog import Catalog


class Hierarchy:
    def __init__(self, catalog: Catalog, renamed: Sequence[str]) -> None:
        """`renamed` has the finder's name for each of the first concepts, such as "bleeding" for one of its kinds."""
        own = list(map(plain_name, catalog.names.to_pylist()))
        names = [*renamed, *own[len(renamed) :]]
        self._parents: dict[str, list[str]] = defaultdict(list, {site: [BLEEDING] for site in BLEEDING_SITES})
        links = list(zip(catalog.children.to_pylist(), catalog.parents.to_pylist(), strict=True))
        for child, parent in links:
            if (
                names[child] == own[child]
            ):  # what a renamed concept is a kind of need not hold for its new name
                self._parents[names[child]].append(names[parent])
        ingredients = set(catalog.ingredients.to_pylist())
        self._classes = {
            names[parent] for _, parent in links if parent not in ingredients and names[parent] == own[parent]
        }

    def above(self, name: str) -> list[str]:
        """Lists a name and all that it is a kind of, nearest first."""
        found = [name]
        for each in found:
            found += [parent for parent in self._parents.get(each, ()) if parent not in found]
        return found

    def nearest_class(self, drug: str) -> str | None:
        """Names a drug's nearest class. A class is its own."""
        return next((name for name in self.above(drug) if name in self._classes), None)
