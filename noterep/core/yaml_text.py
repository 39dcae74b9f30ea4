"""Parses YAML that a user wrote, within limits that keep it quick."""

from typing import Any, NamedTuple

import yaml

from noterep.core.errors import InputError

MOST_BYTES, MOST_VALUES, MOST_DEPTH, LONGEST_VALUE = 1 << 20, 50_000, 32, 1 << 16


class _Size(NamedTuple):
    """What a node comes to once its aliases are spelled out."""

    values: int
    characters: int
    depth: int


class _Loader(yaml.SafeLoader):
    """Refuses what is past the limits, and a repeated key, of which YAML would silently keep the last."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._sizes: dict[yaml.Node, _Size] = {}
        self._depth = self._values = self._characters = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()
        before = _Size(self._values, self._characters, self._depth)
        self._depth += 1
        self._check(self._depth, event)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._values += 1
            self._characters += len(getattr(event, "value", ""))
            depth = 1 + max((self._sizes[child].depth for child in _children(node)), default=0)
            self._sizes[node] = _Size(
                self._values - before.values, self._characters - before.characters, depth
            )
        elif size := self._sizes.get(node):
            self._values += size.values
            self._characters += size.characters
        else:
            raise _refusal("an alias is inside itself", event)
        self._check(self._depth + self._sizes[node].depth, event)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key in _children(node)[::2] if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _refusal(f"{key.value} is given twice", key)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def _check(self, depth: int, event: yaml.Event) -> None:
        if depth > MOST_DEPTH:
            problem = f"it is nested more than {MOST_DEPTH} deep"
        elif self._values > MOST_VALUES or self._characters > MOST_BYTES:
            problem = f"it has more than {MOST_VALUES:,} values or 1 MB, counting each use of an alias"
        elif len(getattr(event, "value", "")) > LONGEST_VALUE:
            problem = f"a value has more than {LONGEST_VALUE:,} characters"
        else:
            return
        raise _refusal(problem, event)


def _refusal(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def parse_yaml(text: str | bytes, where: str) -> Any:
    """Gives the value that a YAML text holds. `where` names the text in messages."""
    if len(text) > MOST_BYTES:
        raise InputError(f"{where}: YAML may have up to 1 MB.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{where}, line {line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{where}: not UTF-8 text.") from None
    except (ValueError, OverflowError) as error:  # a date that does not exist
        raise InputError(f"{where}: {error}.") from None
    except (LookupError, AttributeError, TypeError):  # as PyYAML meets `!!bool maybe`
        raise InputError(f"{where}: a value is not of the type that its tag names.") from None
