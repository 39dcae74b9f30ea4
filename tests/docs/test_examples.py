"""Every example in the manual is checked: configs and commands by the real parsers, and Python by running it."""

import pytest
import yaml

import noterep
from noterep.cli import _parser, main
from noterep.config import load_config
from noterep.synthetic.extract import write_extract
from tests.docs.pages import BLOCKS, PAGES, ROOT

RUN = [block for block in BLOCKS if block.is_run]
# A block that is saved as a file is run by its page's own test.
PYTHON = {
    page: blocks
    for page in PAGES
    if page.parent.name != "guides"
    and (blocks := [each for each in RUN if (each.page, each.language, each.file) == (page, "python", None)])
}
MOST_NOT_RUN = 5
# What the examples name, on the built-in lexicon. The demo's warehouse has its own lexicon, and no model.
CONFIG = """
sources: {notes: {path: notes}, events: {path: events}}
cohort: {path: cohort.csv}
cohorts:
  stays: {at: admission, tasks: {back: {events: [admission, er_visit], horizon: 90d}}}
vocabulary: {min_notes: 10}
feature_sets:
  recommended: {kind: lsa, tokens: [concepts, words], dim: 20}
  glove: {kind: glove, dim: 10, iterations: 3}
  bow: {kind: bow}
models:
  back: {cohort: stays, features: [recommended]}
adr: {}
tracking: {enabled: false}
"""


def test_few_examples_are_exempt():
    assert len([str(block) for block in BLOCKS if not block.is_run]) <= MOST_NOT_RUN


@pytest.mark.parametrize("block", [block for block in RUN if block.language == "yaml"], ids=str)
def test_yaml_is_a_config_or_a_part_of_one(block, tmp_path):
    (path := tmp_path / "config.yaml").write_text(block.text)
    assert load_config(path).model_fields_set >= set(yaml.safe_load(block.text))


@pytest.mark.parametrize("block", [block for block in RUN if block.commands()], ids=str)
def test_a_command_has_only_options_that_exist(block):
    for arguments in block.commands():
        assert _parser().parse_args(arguments).command == arguments[0]


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    """A folder with a small synthetic hospital's `config.yaml`, and its `warehouse` after one night."""
    config = write_extract(folder := tmp_path_factory.mktemp("manual"), 250, reactions=True).config
    config.write_text(CONFIG)
    for command, *options in (["run"], ["train"], ["refresh", "--as-of", "2023-10-01"]):
        assert main([command, str(config), *options]) == 0
    (folder / "edited.tsv").write_text("concept_id\tterm\nfever\tfever\n")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", PYTHON, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_s_python_runs_from_top_to_bottom(page, workplace, monkeypatch, request):
    monkeypatch.chdir(workplace)
    if any("register_views" in block.text for block in PYTHON[page]):
        request.getfixturevalue("spark")
    names = {"noterep": noterep, "store": noterep.open("warehouse")}  # as docs/python.md says
    for block in PYTHON[page]:
        block.run(names)
