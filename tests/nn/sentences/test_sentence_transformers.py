"""Beside sentence-transformers, in the environment whose Python NOTEREP_PEER_PYTHON names."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from noterep.nn.sentences.checkpoint import read_model

pytestmark = pytest.mark.slow

TEXTS = ["Fever.", "No Cough", "No rash", "Méléna; INR 4.1 → 2.0, and Warfarin was held today. " * 30]


def test_every_architecture_and_module_gives_its_vectors(tmp_path):
    if not os.environ.get("NOTEREP_PEER_PYTHON"):
        pytest.skip("NOTEREP_PEER_PYTHON is not set")
    peer, script = (
        Path(os.environ["NOTEREP_PEER_PYTHON"]).absolute(),
        Path(__file__).with_name("peer_models.py"),
    )
    subprocess.run([peer, "-P", script, json.dumps(TEXTS)], cwd=tmp_path, check=True)
    saved = list(tmp_path.glob("*.npy"))
    assert len(saved) == 5
    for file in saved:
        ours = read_model(str(file.with_suffix("")), precision="float32").encode(TEXTS)
        np.testing.assert_allclose(ours, np.load(file), atol=2e-4, err_msg=file.stem)
