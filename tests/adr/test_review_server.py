"""The review server without a browser: who gets an answer, and what it is."""

import socket

import pyarrow as pa
import pytest

from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.knowledge import Knowledge
from noterep.adr.review.app import create_app
from noterep.adr.review.desk import Desk
from noterep.adr.settings import Adr
from noterep.adr.tables import SIGHTINGS
from noterep.warehouse.writer import open_writer
from tests.adr.planted import BLEED, NOTES, Planted, bleed, rash

TOKEN = "secret"


class Client:
    def __init__(self, ward):
        app = create_app(Desk(str(ward.warehouse)), TOKEN, lambda: Knowledge(ReactionFinder(Adr())))
        self.http = app.test_client()

    def ask(self, name, code=200, /, **body):
        response = self.http.post(f"/{TOKEN}/api/{name}", json=body)
        assert response.status_code == code
        return response.json

    def listed(self, **query):
        return [row["case_id"] for row in self.ask("queue", **query)["rows"]]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    return Planted(tmp_path_factory.mktemp("ward")).fill()


@pytest.fixture(scope="module")
def reader(filled):
    return Client(filled)


@pytest.fixture
def ward(filled, tmp_path):
    return filled.copy_to(tmp_path / "ward")


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/?token={}"), ("GET", "/{}/main.js"), ("POST", "/{}/api/queue")]
)
def test_nothing_is_given_without_the_token_or_to_another_origin_or_host(reader, method, path):
    def send(token=TOKEN, **headers):
        return reader.http.open(path.format(token), method=method, json={}, headers=headers, buffered=True)

    allowed = [send(), send(Host="127.0.0.1:9", Origin="http://127.0.0.1:9")]
    refused = [send(token) for token in ("", "secre", "secrets", "é")]
    refused += [send(Origin=origin) for origin in ("http://other.invalid", "http://localhost:9", "null")]
    refused += [send(Host=host) for host in ("other.invalid", "localhost.other.invalid")]
    assert {response.status_code for response in allowed} == {200}
    assert {response.status_code for response in refused} <= {400, 403}
    assert {response.text for response in refused} == {"Open the address that `noterep adr review` printed."}
    for response in allowed + refused:
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    ("query", "cases"),
    [
        ({}, ["bleed", "rash"]),
        ({"limit": 1}, ["bleed"]),
        ({"search": "LIKELY ann"}, ["bleed"]),
        ({"search": "likely bob"}, []),
        ({"search": ".*"}, []),
        ({"drug": "amoxicillin"}, ["rash"]),
        ({"drug_class": "anticoagulant"}, ["bleed"]),
        ({"event": "rash", "drug": "warfarin"}, []),
        ({"since": "2024-01-01", "until": "2024-01-01"}, ["bleed", "rash"]),
        ({"since": "2024-01-02"}, []),
        ({"since": "0001-01-01", "until": "2023-12-31"}, []),
        ({"status": "confirmed"}, []),
    ],
)
def test_the_queue_is_searched_and_filtered(reader, query, cases):
    assert reader.listed(**query) == cases


def test_a_filter_counts_its_choices_under_the_other_filters(reader):
    choices = reader.ask("queue", drug="warfarin")["choices"]
    assert (choices["drug"], choices["event"]) == ([["amoxicillin", 1], ["warfarin", 1]], [["melena", 1]])


def test_a_case_has_its_evidence_and_the_patient_s_other_notes(reader):
    case = reader.ask("case", case_id="bleed")
    assert [case["answers"][1][name] for name in ("quote", "points")] == [BLEED, 2]
    assert [(note["note_id"], note["in_case"]) for note in case["notes"]] == [
        ("a1", True),
        ("a2", False),
        ("a3", False),
    ]
    version = case["notes"][2]["version"]
    assert reader.ask("note", patient_id="ann", version=version)["text"] == NOTES["a3"][1]
    reader.ask("note", 410, patient_id="bob", version=version)


def test_the_timeline_is_told_where_the_drug_was_stopped(ward):
    stopped = {
        "note_id": "a1",
        "patient_id": "ann",
        "version": 7,
        "name_start": 3,
        "name_end": 11,
        "stopped": True,
    }
    with open_writer(str(ward.warehouse)) as writer:
        rows = [stopped | {"name": name} for name in ("warfarin", "aspirin")]
        writer.write(SIGHTINGS, pa.Table.from_pylist(rows, SIGHTINGS.schema))
        writer.publish("plant", {}, {})
    marks = Client(ward).ask("sightings", patient_id="ann", drug="warfarin", event="melena")["marks"]
    assert marks == [{"version": "7", "kind": "drug", "start": 3, "end": 11, "change": "stopped"}]


def test_evidence_is_found_again_in_a_note_that_was_amended(ward):
    client = Client(ward)
    client.ask("decide", case_id="bleed", reviewer="Ada", status="confirmed")
    amended = {
        "note_id": "a1",
        "patient_id": "ann",
        "note_time": "2024-01-01 10:00",
        "text": f"Amended. {BLEED}",
    }
    ward.write("notes/second.csv", [amended])
    ward.do("ingest")
    ward.plant(bleed(q2_start=9, q2_end=38))
    case = client.ask("case", case_id="bleed")
    assert (case["status"], case["answers"][1]["evidence"]) == (
        "confirmed",
        {"note_id": "a1", "start": 9, "end": 38},
    )


def test_two_servers_see_each_other_a_new_night_and_an_erasure(ward):
    one, other = Client(ward.plant(bleed())), Client(ward)
    decision = {"case_id": "bleed", "follows": None, "reviewer": "Ada"}
    assert "overtaken" not in one.ask("decide", **decision, status="dismissed")
    assert other.ask("decide", **decision, status="confirmed")["overtaken"]
    ward.plant(bleed(), rash())
    assert other.listed() == ["rash"]
    ward.erase("ann")
    assert one.listed(status="") == ["rash"]
    one.ask("case", 410, case_id="bleed")
    one.ask("patient", 410, patient_id="ann")


@pytest.mark.slow
def test_an_added_case_takes_the_drug_s_own_name_and_goes_when_it_is_undone(ward):
    client = Client(ward)
    missed = {"patient_id": "cat", "drug": "Coumadin", "event": "GI bleed", "day": "2024-02-03"}
    case_id = client.ask("decide", reviewer="Ada", missed=missed, decision_id="one")["case_id"]
    (row,) = client.ask("queue", status="confirmed")["rows"]
    assert (row["drug"], row["first_time"]) == ("warfarin", "2024-02-03 00:00")
    case = client.ask("case", case_id=case_id)
    assert (case["event"], case["answers"][0]["answer"], case["total"]) == (
        "gastrointestinal bleeding",
        "yes",
        1,
    )
    assert case["drug_class"]
    client.ask("decide", reviewer="Ada", case_id=case_id, undoes="one")
    assert client.listed(status="") == ["bleed", "rash"]


def test_neither_bad_input_nor_a_fault_puts_data_in_the_log_or_the_reply(reader, monkeypatch, capsys, caplog):
    monkeypatch.setattr("noterep.adr.review.app.case_view", lambda _, case_id: int(case_id))
    replies = [reader.ask("queue", 400, since="Zebulon"), reader.ask("case", 500, case_id="Zebulon")]
    log = capsys.readouterr().err + caplog.text
    assert "ValueError" in log
    assert "Zebulon" not in f"{log}{replies}"


def test_a_port_that_is_taken_gets_one_message(filled, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        filled.adr("review", "--port", taken.getsockname()[1], expect=2)
    assert "Address already in use" in capsys.readouterr().err
