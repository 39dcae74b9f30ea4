"""The built-in lexicon's hierarchy: MeSH's tree of diseases, what names imply, and the lists in data/hierarchy.

A list has one group's links, and names a concept by any of its terms. A parent takes the name that it has here, and
need not have a term.

    anticoagulant: heparin; warfarin       a parent and its children
    statin: *vastatin                      every concept whose id fits
    diabetes mellitus: -prediabetes        cuts it from this parent and from all below that, and may have a * too
    FOLFOX = fluorouracil; oxaliplatin     a combination and its ingredients

A child that is spelt out stays, whatever is cut with a *.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from noterep.text.lexicon import data_lines
from noterep.text.lexicons.builtin import NAME, OWN, concept_id_of, read_dictionary

_LISTED = ("disorder", "drug", "procedure", "device", "lab", "test", "social")
# Knee pain is pain, but urine sodium is not sodium.
_NAMED_BY_KIND = ("disorder", "procedure", "device", "test")
_COMBINED = re.compile(r"\band | drug combinations?$|/")
# Words that may follow a drug's name and leave it the same drug: salts, forms and routes.
_FORM_WORDS = """
    acetate acetonide alafenamide besylate bromide calcium cilexetil citrate dipotassium dipropionate disoproxil
    etexilate fumarate furoate hydrochloride magnesium maleate medoxomil meglumine mesylate mofetil palmitate
    phosphate potassium propionate sodium succinate sulfate tartrate valerate and buccal cream drops ear eye gel gum
    implant inhalation injection intramuscular intravitreal lipid liposomal lozenges nasal ointment ophthalmic oral
    origin otic patch powder rdna rectal spray subcutaneous sublingual tablets topical transdermal urogenital
    vaginal capsules inhalers injections resin solution viscous
"""
_FORM = re.compile(rf"( ({'|'.join(_FORM_WORDS.split())}))+$|(?<=mab)-[a-z]{{4}}$")  # or as in erenumab-aooe

Link = tuple[str, str]  # a child's id and its parent's


class Group:
    """One group of the built-in lexicon, whose concepts can be looked up by their terms."""

    def __init__(self, name: str, terms: pa.Table) -> None:
        self.name = name
        self.ids = pc.unique(terms["concept_id"])
        terms = terms.sort_by("rank")[::-1]  # so that the first term of the lowest rank is written last
        lowered = pc.utf8_lower(terms["term"]).to_pylist()
        self._owners = dict(zip(lowered, terms["concept_id"].to_pylist(), strict=True))
        self.names = {each: each.partition("/")[2].replace("_", " ") for each in self.ids.to_pylist()}
        self.listed = set(terms["concept_id"].filter(pc.equal(terms["rank"], OWN)).to_pylist())
        # A dictionary's concept that is only the plural of another, or whose name a list has given to another.
        self.left_overs = [
            (each, each[:-1]) for each in self.names if each[-1] == "s" and each[:-1] in self.names
        ]
        for row in terms.filter(pc.field("rank").isin([OWN, NAME])).to_pylist():
            owner, spelt = row["concept_id"], concept_id_of(name, row["term"])
            if spelt == owner:
                self.names[owner] = row["term"]
            elif row["rank"] == OWN and spelt in self.names:
                self.left_overs.append((spelt, owner))
        self.left_overs = [link for link in self.left_overs if link[0] not in self.listed]

    def owner(self, term: str) -> str | None:
        return self._owners.get(term.lower())

    def find(self, name: str) -> str | None:
        """Finds the concept that has this term, in the singular or the plural, or the id that it makes."""
        spelt = concept_id_of(self.name, name)
        return self.owner(name) or self.owner(f"{name}s") or (spelt if spelt in self.names else None)

    def matching(self, pattern: str) -> list[str]:
        """Lists the concepts whose id fits a pattern, in the singular or the plural."""
        fits = f"^{self.name}/{pattern.lower().replace(' ', '_').replace('*', '.*')}s?$"
        return self.ids.filter(pc.match_substring_regex(self.ids, fits)).to_pylist()


class Hierarchy:
    """The links among a group's concepts. A parent that has no term is added to the group's names."""

    def __init__(self, group: Group) -> None:
        self.group = group
        self.ingredients: list[Link] = []
        self.unknown: list[str] = []  # children in the list that are no concept
        self._parents: dict[str, list[str]] = defaultdict(list)
        self._spelt_out: set[Link] = set()
        lines = data_lines(f"hierarchy/{group.name}.txt") if group.name in _LISTED else []
        families = [self._family(line) for line in lines if " = " not in line]
        self._classes = {parent for parent, _ in families}
        if group.name == "disorder":
            self._add(*_mesh_links(group))
        if group.name in _NAMED_BY_KIND:
            self._add(*list(self._links_to_kinds()))
        self._add(*group.left_overs)
        for parent, children in families:
            self._add_children(parent, [child for child in children if not child.startswith("-")])
        for parent, children in families:
            self._cut(parent, [child[1:] for child in children if child.startswith("-")])
        if group.name == "drug":
            self.ingredients = [*self._listed_ingredients(lines), *self._named_ingredients()]

    def links(self) -> list[Link]:
        return [(child, parent) for child, parents in self._parents.items() for parent in parents]

    def _family(self, line: str) -> tuple[str, list[str]]:
        name, _, children = line.partition(": ")
        parent = self.group.find(name) or concept_id_of(self.group.name, name)
        self.group.names[parent] = name  # "loop diuretic" reads better than MeSH's name for it
        return parent, children.split("; ")

    def _add(self, *links: Link) -> None:
        for child, parent in links:
            if child != parent and parent not in self._parents[child]:
                self._parents[child].append(parent)

    def _meant(self, name: str) -> list[str]:
        if "*" in name:
            return [each for each in self.group.matching(name) if not self._is_combination(each)]
        if not (found := self.group.find(name)):
            self.unknown.append(name)
        return [found] if found else []

    def _add_children(self, parent: str, names: list[str]) -> None:
        for name in names:
            links = [(child, parent) for child in self._meant(name)]
            self._add(*links)
            self._spelt_out.update(() if "*" in name else links)

    def _cut(self, parent: str, names: list[str]) -> None:
        for child in [child for name in names for child in self._meant(name)]:
            self._parents[child] = [
                each
                for each in self._parents[child]
                if (child, each) in self._spelt_out or not self._leads_to(each, parent)
            ]

    def _leads_to(self, concept_id: str, ancestor: str) -> bool:
        reached = [concept_id]
        for each in reached:
            reached += [parent for parent in self._parents.get(each, ()) if parent not in reached]
        return ancestor in reached

    def _links_to_kinds(self) -> Iterator[Link]:
        """Puts a listed concept that has no parent below the one that its last words name."""
        for child in sorted(each for each in self.group.listed if not self._parents[each]):
            words = self.group.names[child].split()
            endings = (
                concept_id_of(self.group.name, " ".join(words[start:])) for start in range(1, len(words))
            )
            kinds = [
                each for ending in endings for each in (ending, f"{ending}s") if each in self.group.names
            ]
            if kinds and not {"and", "of", "to", "on"} & set(words):
                yield child, kinds[0]

    def _is_combination(self, concept_id: str) -> bool:
        return self.group.name == "drug" and bool(_COMBINED.search(self.group.names[concept_id]))

    def _listed_ingredients(self, lines: list[str]) -> Iterator[Link]:
        for name, _, parts in (line.partition(" = ") for line in lines if " = " in line):
            for combination in self._meant(name):
                yield from ((combination, each) for part in parts.split("; ") for each in self._meant(part))

    def _named_ingredients(self) -> Iterator[Link]:
        """Links a combination to the drugs in its name, and a salt or form to its drug, where those have a class."""
        for child, name in self.group.names.items():
            words = re.findall(r"[\w-]+", name)
            if self._is_combination(child):
                parts = [*words, *map(" ".join, pairwise(words))]
            else:
                parts = [_FORM.sub("", " ".join(words))] if not self._parents.get(child) else []
            for part in parts:
                drug = None if _FORM.fullmatch(f" {part}") else self.group.owner(part)
                if drug and drug != child and self._parents.get(drug) and drug not in self._classes:
                    yield child, drug


def _mesh_links(group: Group) -> Iterator[Link]:
    """Links each disease of the dictionary to the nearest concept above it in each of MeSH's trees."""
    name_of, facts = read_dictionary(group.name)
    concepts = {name: owner for name in facts if (owner := group.find(name))}
    for term, name in name_of.items():  # a heading such as "diabetes mellitus, type 2" is not a term
        if name not in concepts and (owner := group.owner(term)):
            concepts[name] = owner
    at = {
        number: concept
        for name, concept in concepts.items()
        for number in facts.get(name, {}).get("mesh_tree", ())
    }
    for number, child in sorted(at.items()):
        while (number := number.rpartition(".")[0]) and number not in at:
            pass
        if number:
            yield child, at[number]
