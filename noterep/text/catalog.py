"""What a lexicon says of its concepts besides their terms: names, groups, parents and standard codes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask, offsets_of, spans
from noterep.core.tokens import distinct_sorted
from noterep.text.saved import Arrays

Ids = str | Iterable[str]

_SAVED = "catalog_"
_FACTS = pa.schema({"concept_id": pa.large_string(), "value": pa.large_string()})


def facts(concept_ids: Column | Sequence[str] = (), values: Column | Sequence[str] = ()) -> pa.Table:
    """Pairs concepts with something that is said of them. Cells are trimmed, and a row with an empty one is dropped."""
    table = pa.table({"concept_id": concept_ids, "value": values}).cast(_FACTS)
    table = pa.table([pc.utf8_trim_whitespace(column) for column in table.columns], schema=_FACTS)
    return table.filter((pc.field("concept_id") != "") & (pc.field("value") != ""))


def facts_of(pairs: Collection[tuple[str, str]]) -> pa.Table:
    return facts([concept_id for concept_id, _ in pairs], [value for _, value in pairs])


@dataclass(frozen=True)
class Description:
    """What one source says of its concepts, as tables of `facts`. A concept's first name and first group count."""

    names: pa.Table = field(default_factory=facts)
    groups: pa.Table = field(default_factory=facts)
    parents: pa.Table = field(default_factory=facts)
    ingredients: pa.Table = field(default_factory=facts)  # parents that are drugs themselves, and not classes
    codes: pa.Table = field(default_factory=facts)  # such as MESH:D014859


@dataclass(frozen=True)
class Links:
    """For each concept, by its number, the numbers of some others."""

    offsets: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, sources: np.ndarray, targets: np.ndarray, count: int) -> Self:
        order = np.argsort(sources, kind="stable")
        return cls(offsets_of(np.bincount(sources, minlength=count)), targets[order])

    def levels(self, start: np.ndarray) -> Iterator[np.ndarray]:
        """Yields the start, then what is one link away, and so on. Each concept comes once, so a cycle ends."""
        seen = np.zeros(len(self.offsets) - 1, bool)
        level = start
        while len(level):
            seen[level] = True
            yield level
            reached = self.targets[spans(self.offsets[level], self.offsets[level + 1])[1]]
            level = pc.unique(pa.array(reached[~seen[reached]])).to_numpy()

    def reach(self, start: np.ndarray) -> np.ndarray:
        return np.concatenate([start[:0], *self.levels(start)])


@dataclass(frozen=True)
class Catalog:
    """The concepts that have terms, in the lexicon's order, and then their ancestors that have none."""

    ids: pa.Array
    names: pa.Array
    groups: pa.Array  # empty for a concept that has none
    children: pa.Array  # with `parents`, the links, as places in `ids`
    parents: pa.Array
    ingredients: pa.Array  # the parents that are drugs, and not classes
    coded: pa.Array  # with `codes`, whose each code is
    codes: pa.Array

    @classmethod
    def build(cls, concept_ids: pa.Array, descriptions: Sequence[Description] = ()) -> Self:
        """Catalogs some concepts and their ancestors. An id such as `drug/warfarin` has a default name and group."""
        said = {
            each.name: pa.concat_tables([facts(), *(getattr(source, each.name) for source in descriptions)])
            for each in fields(Description)
        }
        links = pa.concat_tables([said["ingredients"], said["parents"]])
        ids, children, parents = with_ancestors(concept_ids, links)
        parts = pc.extract_regex(ids, r"^(?P<group>[a-z]+)/(?P<name>.+)$")
        name_in_id = pc.replace_substring(pc.struct_field(parts, "name"), "_", " ")
        ingredients = pc.unique(pc.index_in(said["ingredients"]["value"], ids)).drop_null()
        coded = pa.table(
            [pc.index_in(said["codes"]["concept_id"], ids), said["codes"]["value"]], ["of", "code"]
        )
        coded = coded.drop_null().group_by(["of", "code"]).aggregate([])
        coded = coded.sort_by([("of", "ascending"), ("code", "ascending")])
        return cls(
            ids,
            pc.coalesce(_first(said["names"], ids), name_in_id, ids),
            pc.utf8_lower(pc.coalesce(_first(said["groups"], ids), pc.struct_field(parts, "group"), "")),
            pa.array(children, pa.int32()),
            pa.array(parents, pa.int32()),
            ingredients,
            as_array(coded["of"]),
            as_array(coded["code"]).cast(pa.string()),
        )

    def arrays(self) -> Arrays:
        return {_SAVED + each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Loads the catalog of a saved lexicon. One that was saved without it has only what its ids say."""
        if _SAVED + "ids" not in arrays:
            return cls.build(arrays["concept_ids"])
        return cls(*(arrays[_SAVED + each.name] for each in fields(cls)))

    def descendants(self, concept_ids: Ids) -> list[str]:
        return self.ids.take(self._down.reach(self._places(concept_ids))).to_pylist()

    def ancestors(self, concept_ids: Ids) -> list[str]:
        return self.ids.take(self._up.reach(self._places(concept_ids))).to_pylist()

    def classes(self, concept_id: str) -> list[str]:
        above = self._up.reach(self._places(concept_id))[1:]
        return self.names.take(above[~np.isin(above, self.ingredients.to_numpy())]).to_pylist()

    def table(self) -> pa.Table:
        """Gives a row for each concept, in the order of their ids: concept_id, name, group, parents and codes."""
        code_offsets = offsets_of(np.bincount(self.coded.to_numpy(), minlength=len(self.ids)))
        columns = {
            "concept_id": self.ids,
            "name": self.names,
            "group": pc.if_else(pc.equal(self.groups, ""), None, self.groups),
            "parents": distinct_sorted(
                pa.ListArray.from_arrays(self._up.offsets, self.ids.take(self._up.targets))
            ),
            "codes": pa.ListArray.from_arrays(code_offsets, self.codes),
        }
        return pa.table(columns).sort_by("concept_id")

    def _places(self, concept_ids: Ids) -> np.ndarray:
        wanted = [concept_ids] if isinstance(concept_ids, str) else concept_ids
        return np.flatnonzero(mask(pc.is_in(self.ids, pa.array(wanted, pa.string()))))

    @cached_property
    def _up(self) -> Links:
        return Links.of(self.children.to_numpy(), self.parents.to_numpy(), len(self.ids))

    @cached_property
    def _down(self) -> Links:
        return Links.of(self.parents.to_numpy(), self.children.to_numpy(), len(self.ids))


def with_ancestors(concept_ids: pa.Array, links: pa.Table) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Adds some concepts' ancestors to their ids, and gives the distinct links among them all, as places."""
    named = [concept_ids.cast(pa.large_string()), *links["concept_id"].chunks, *links["value"].chunks]
    encoded = as_array(pa.chunked_array(named).dictionary_encode())
    ids, (children, parents) = (
        encoded.dictionary,
        encoded.indices.to_numpy()[len(concept_ids) :].reshape(2, -1),
    )
    kept = np.sort(Links.of(children, parents, len(ids)).reach(np.arange(len(concept_ids))))
    place = np.full(len(ids), -1)
    place[kept] = np.arange(len(kept))
    is_kept = (place[children] >= 0) & (children != parents)
    pairs = pc.unique(pa.array(place[children[is_kept]] << 32 | place[parents[is_kept]])).to_numpy()
    return ids.take(kept).cast(pa.string()), pairs >> 32, pairs & 0xFFFFFFFF


def _first(said: pa.Table, ids: pa.Array) -> pa.Array:
    return as_array(said["value"].take(pc.index_in(ids, said["concept_id"]))).cast(pa.string())
