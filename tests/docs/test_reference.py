"""The reference keeps up with the code."""

import ast
import inspect
import re
from functools import cached_property

import pytest
from myst_parser.mdit_to_docutils.base import default_slugify

import noterep
from noterep.api.feature_set import FeatureSet
from noterep.api.model import Model
from noterep.api.store import Store
from noterep.cli import _parser
from noterep.config import Config
from tests.docs.pages import DOCS, ROOT

PUBLIC = [*(getattr(noterep, name) for name in dir(noterep)), Store, FeatureSet, Model]


def functions_of(owner):
    """Gives a function itself, or the public methods and properties of a class."""
    if inspect.isfunction(owner):
        return [owner]
    members = [member for name, member in vars(owner).items() if not name.startswith("_")]
    wrapped = {property: "fget", cached_property: "func", classmethod: "__func__"}
    members = [getattr(each, wrapped[type(each)]) if type(each) in wrapped else each for each in members]
    return list(filter(inspect.isfunction, members))


@pytest.mark.parametrize("owner", PUBLIC, ids=lambda owner: owner.__name__)
def test_whatever_is_public_has_a_docstring_that_names_its_parameters(owner):
    assert owner.__doc__
    assert re.search(rf":: noterep\.([\w.]+\.)?{owner.__name__}\b", (DOCS / "api.md").read_text())
    lacking = [
        f"{function.__qualname__}: {name}"
        for function in functions_of(owner)
        for name in inspect.signature(function).parameters.keys() - {"self", "cls"}
        if not re.search(rf"`{name}[`=]|^ +\**{name}: ", function.__doc__ or "", re.MULTILINE)
    ]
    assert lacking + [each.__qualname__ for each in functions_of(owner) if not each.__doc__] == []


def options_of(parser):
    """Gives the names of a parser's commands and options, and those of its commands'."""
    for action in parser._actions:
        yield from set(action.option_strings) - {"-h", "--help"}
        for name, command in action.choices.items() if isinstance(action.choices, dict) else ():
            yield from (name, *options_of(command))


def test_every_command_option_and_key_is_listed():
    listed = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`(.+?)`", (DOCS / "config.md").read_text()))))
    assert {*options_of(_parser()), *Config.model_fields} - listed == set()


def test_the_readme_s_links_lead_somewhere():
    """`make docs` checks those of the other pages."""
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / "README.md").read_text()):
        assert (target := ROOT / (path or "README.md")).exists()
        if anchor:
            assert anchor in map(default_slugify, re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE))


def test_each_message_under_troubleshooting_is_one_that_the_source_has():
    """A message is quoted in a heading, with … for what varies."""
    texts = "\n".join(
        node.value
        for path in (ROOT / "noterep").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ).replace("`", "")
    messages = re.findall(r"^### (.+)", (DOCS / "troubleshooting.md").read_text(), re.MULTILINE)
    parts = [part.strip().replace("`", "") for message in messages for part in message.split("…")]
    assert parts
    assert [part for part in parts if part not in texts] == []
