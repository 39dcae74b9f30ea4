"""A job that takes over a lapsed lease on S3."""

import time
import uuid

import pytest

from noterep.core.errors import InputError
from noterep.warehouse import lock
from noterep.warehouse.writer import open_writer
from tests.cluster.servers import BUCKET
from tests.warehouse.test_lock import job, published, stall_at_commit, write

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize("earlier", [[], ["earlier"]])
def test_a_commit_that_outlives_its_lease_is_never_published(s3, monkeypatch, earlier):
    def overtake():
        time.sleep(6)
        monkeypatch.setattr(lock, "LEASE_SECONDS", 4)
        job(location, "next")

    location = f"s3://{BUCKET}/{uuid.uuid4().hex}"
    for patient in earlier:
        job(location, patient)
    with open_writer(location) as stalled:
        write(stalled, "stalled")
        stall_at_commit(monkeypatch, overtake)
        with pytest.raises(InputError, match="Another job"):
            stalled.publish("stalled", {}, {})
    assert published(location) == [*earlier, "next"]
