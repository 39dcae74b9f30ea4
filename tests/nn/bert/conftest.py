import pytest

from noterep.nn.bert.classifier import PairClassifier
from tests.nn.bert.tiny import WORDS, write_tiny_checkpoint


@pytest.fixture
def checkpoint(tmp_path):
    return write_tiny_checkpoint(tmp_path / "a checkpoint é", WORDS)


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    """Its weights are large, so that its answers vary with the text."""
    folder = write_tiny_checkpoint(tmp_path_factory.mktemp("bert"), WORDS, initializer_range=0.3)
    return PairClassifier.from_checkpoint(folder, classes=4, seed=0)
