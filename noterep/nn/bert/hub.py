"""Fetches the files of a checkpoint that are needed, into the model hub's usual cache."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from noterep.core.errors import InputError

_CONVERTER = "SFconvertbot"  # the hub's own account, whose conversions transformers trusts too


def download(name: str, patterns: Sequence[str], revision: str | None = None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns), revision=revision))
    except HFValidationError:
        raise InputError(
            f"The checkpoint {name} is neither a folder nor the name of a hub's model."
        ) from None
    except Exception as error:  # which ones depends on the version's HTTP library
        raise InputError(
            f"The checkpoint {name} is not a folder, and the model hub did not give it "
            f"({type(error.__cause__ or error).__name__}). Check the name. Without access to the hub, "
            f"run `hf download {name} --local-dir FOLDER` elsewhere, and name a copy of that folder."
        ) from None


def converted_revision(name: str, commit: str) -> str | None:
    """Finds the commit of the pull request in which the hub added safetensors to this commit of an older model.

    Gives None if there is none, or if the hub cannot be asked.
    """
    from huggingface_hub import get_repo_discussions, list_repo_commits

    remembered = user_cache_path("noterep", ensure_exists=True) / f"conversion-of-{commit}"  # for offline use
    if remembered.exists():
        return remembered.read_text()
    with suppress(Exception):  # offline, or on a mirror, there are no pull requests
        for request in get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
            if request.author == _CONVERTER and request.status == "open":
                converted, parent, *_ = list_repo_commits(name, revision=request.git_reference)
                if parent.commit_id == commit:
                    remembered.write_text(converted.commit_id)
                    return converted.commit_id
    return None
