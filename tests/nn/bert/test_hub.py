import shutil
from fnmatch import fnmatch
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

from noterep.core.errors import InputError
from noterep.nn.bert import hub
from noterep.nn.bert.checkpoint import locate

SETTINGS = {"config.json", "vocab.txt"}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hub, "user_cache_path", lambda *_, **__: tmp_path)


@pytest.fixture
def revisions(checkpoint, tmp_path, monkeypatch):
    """The files that a make-believe hub has at each commit."""
    for name in ("pytorch_model.bin", "flax_model.msgpack"):
        (checkpoint / name).touch()
    files = {file.name for file in checkpoint.iterdir()}
    revisions = {"main": files - {"model.safetensors"}, "converted": files}

    def download(name, allow_patterns, revision):
        folder = tmp_path / "cache" / (revision or "main")
        folder.mkdir(parents=True, exist_ok=True)
        for file in revisions[folder.name]:
            if any(fnmatch(file, pattern) for pattern in allow_patterns):
                shutil.copy(checkpoint / file, folder)
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return revisions


def files_in(folder):
    return {file.name for file in folder.iterdir()}


def test_neither_a_folder_nor_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        locate(tmp_path / "absent")
    with pytest.raises(InputError, match=r"hub did not give it .* `hf download some/bert "):
        locate("some/bert")


def test_only_one_format_is_downloaded(revisions, tmp_path):
    assert files_in(locate("some/bert")) == SETTINGS | {"pytorch_model.bin"}
    shutil.rmtree(tmp_path / "cache")
    revisions["main"].add("model.safetensors")
    assert files_in(locate("some/bert")) == SETTINGS | {"model.safetensors"}


def test_another_kind_of_model_is_refused_before_its_weights_come(revisions, checkpoint, tmp_path):
    (checkpoint / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(InputError, match="gpt2"):
        locate("some/model")
    assert files_in(tmp_path / "cache/main") == SETTINGS


@pytest.mark.parametrize(
    ("author", "parent", "weights"),
    [
        ("SFconvertbot", "main", "model.safetensors"),
        ("SFconvertbot", "older", "pytorch_model.bin"),
        ("anyone", "main", "pytorch_model.bin"),
    ],
)
def test_only_the_hubs_own_current_conversion_is_used(revisions, monkeypatch, author, parent, weights):
    request = SimpleNamespace(author=author, status="open", git_reference="refs/pr/1")
    commits = {"refs/pr/1": [SimpleNamespace(commit_id=each) for each in ("converted", parent)]}
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda *_, **__: [request])
    monkeypatch.setattr(huggingface_hub, "list_repo_commits", lambda name, revision: commits[revision])
    assert files_in(locate("some/bert")) == SETTINGS | {weights}
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", huggingface_hub.HfApi().get_repo_discussions)
    assert files_in(locate("some/bert")) == SETTINGS | {weights}, "and again when offline"
