"""Reviewers' decisions about a warehouse on S3, which has no locks and no renaming."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from noterep.adr.decisions import OVERTAKEN, Decision, read_decisions, record_decisions
from noterep.adr.review.desk import Desk
from noterep.adr.review.views import case_view
from noterep.warehouse.reader import Warehouse
from tests.adr.planted import BLEED, Planted
from tests.cluster.servers import upload
from tests.cluster.test_object_store import RemoteSite

pytestmark = pytest.mark.cluster


def test_decisions_are_recorded_joined_and_erased(s3, tmp_path, monkeypatch):
    monkeypatch.setattr("noterep.warehouse.journal.MOST_FILES", 2)
    ward, remote = Planted(tmp_path).fill(), RemoteSite(tmp_path)
    upload(ward.folder, remote.root)

    def decide(case_id, **change):
        decision = Decision(case_id=case_id, reviewer="Ada", **change)
        return record_decisions(Warehouse(remote.warehouse), [decision])[0].refusal

    with ThreadPoolExecutor(2) as pool:
        refusals = set(pool.map(lambda _: decide("rash", status="dismissed", follows=None), range(2)))
    assert refusals == {None, OVERTAKEN}
    decide("bleed", status="confirmed")
    decide("bleed", comment="Quixotic")
    case = Desk(remote.warehouse).answer(lambda published: case_view(published, "bleed"))
    assert (case["comment"], case["answers"][1]["quote"]) == ("Quixotic", BLEED)

    ward.erase("ann", warehouse=remote.warehouse)
    assert remote.objects_with("Quixotic") == []
    assert read_decisions(Warehouse(remote.warehouse))["case_id"].to_pylist() == ["rash"]
