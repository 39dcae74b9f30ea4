"""Every example in the manual is checked: configs and commands by the real parsers, and Python by running it."""

import shutil

import pytest
import yaml

import noterep
from noterep.cli import _parser, main
from noterep.config import load_config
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
def workplace(demo, tmp_path_factory):
    """A copy of the demo's folder, whose `warehouse` also has the cohort `stays`, the model `back` and a night."""
    folder = shutil.copytree(demo / "noterep-demo", tmp_path_factory.mktemp("manual") / "demo")
    settings = yaml.safe_load((config := folder / "config.yaml").read_text())
    settings["feature_sets"] = {}
    for name in (store := noterep.open(folder / "warehouse")).feature_sets:
        settings["feature_sets"][name] = store.feature_set(name).info.spec
    settings["cohorts"] = {"stays": {"at": "admission", "tasks": {"back": {"events": ["admission"]}}}}
    settings["models"] = {"back": {"cohort": "stays", "features": ["recommended"]}}
    config.write_text(yaml.safe_dump(settings))
    assert main(["train", str(config)]) == 0
    assert main(["refresh", str(config), "--as-of", "2023-10-01"]) == 0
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
