import shutil
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    assert outputs(nbformat.read(path, 4)) == []


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_on_the_demo_and_plots_without_warnings(path, demo):
    from nbclient import execute

    here = shutil.copytree(FOLDER, demo / "notebooks", dirs_exist_ok=True)
    shown = outputs(execute(nbformat.read(path, 4), cwd=str(here)))
    assert sum("image/png" in output.get("data", ()) for output in shown) >= 2
    assert [output["text"] for output in shown if output.get("name") == "stderr"] == []
