"""The warehouse and every input on S3, on each engine: each command must do what it does in a folder."""

import time
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from deltalake import write_deltalake
from pyarrow import fs

import noterep
from noterep.core.locations import filesystem, for_deltalake, output_folder
from noterep.nn.folder import Folder
from noterep.warehouse.lock import lease
from noterep.warehouse.writer import open_writer
from tests.cluster.servers import BUCKET, HOST, KEY, SECRET, free_ports, upload
from tests.hospital import CONFIG, Site, assert_same_frames
from tests.naive import Row, day

pytestmark = pytest.mark.cluster


class RemoteSite(Site):
    """Only its config is read from the folder."""

    def __init__(self, folder, scheme="s3"):
        self.folder, self.root = folder, f"{scheme}://{BUCKET}/{uuid.uuid4().hex}/a site é%20{{1}}"
        self.warehouse = f"{self.root}/warehouse"

    def do(self, command, *extra, expect=0, **settings):
        upload(self.folder, self.root)
        paths = {
            "warehouse": self.warehouse,
            "sources__notes__path": f"{self.root}/notes/*.cs?",
            "sources__events__path": f"{self.root}/events.csv",
            "lexicon__path": f"{self.root}/lexicon.csv",
            "cohort__path": f"{self.root}/cohort.csv",
        }
        super().do(command, *extra, expect=expect, **paths | settings)

    def objects_with(self, secret):
        system, root = filesystem(self.warehouse)
        found = []
        for file in system.get_file_info(fs.FileSelector(root, recursive=True)):
            if file.is_file:
                content = system.open_input_file(file.path).read()
                if file.extension == "parquet":
                    content += repr(
                        pq.ParquetFile(system.open_input_file(file.path)).read().to_pydict()
                    ).encode()
                found += [file.path] * (secret.encode() in content)
        return found


def assert_same_tables(remote, local):
    for table in ("notes", "mentions", "note_tokens", "events", "cohort"):
        ours, theirs = (
            sorted(map(repr, each.store.table(table).itertuples(index=False))) for each in (remote, local)
        )
        assert ours == theirs
    assert_same_frames(remote.glove().features(), local.glove().features())


def test_run_refresh_and_erase(engine, s3, spark, site, tmp_path):
    remote = RemoteSite(tmp_path / "remote").create()
    remote.do("run")
    assert_same_tables(remote, site)

    for each in (remote, site):
        each.write(
            "notes/night.csv",
            [Row("old1", "patient1", day(36), "rash"), Row("new", "patient2", day(37), "fever")],
        )
        each.do("refresh", "--as-of", day(38))
    assert_same_frames(remote.glove().latest(), site.glove().latest())
    assert_same_frames(remote.glove().latest("patient2"), site.glove().latest("patient2"))
    cohort = spark.createDataFrame([("patient2", str(day(38)))], "patient_id string, index_time string")
    assert remote.glove().at(cohort).first().vector == site.glove().latest("patient2")["vector"][0].tolist()

    assert remote.objects_with("patient3")
    for each in (remote, site):
        (each.folder / "ids.txt").write_text("patient3\n")
    remote.do("erase", "--patients", f"{remote.root}/ids.txt")
    site.do("erase", "--patients", site.folder / "ids.txt")
    assert remote.objects_with("patient3") == []
    assert_same_tables(remote, site)
    remote.do("status")


def test_a_delta_table_on_s3_as_the_source_of_a_warehouse_in_a_folder(engine, s3, fitted, tmp_path):
    source = f"s3a://{BUCKET}/{uuid.uuid4().hex}/notes"
    notes = pa.Table.from_pandas(
        fitted.store.table("notes", columns=["note_id", "patient_id", "note_time", "text"]).astype(str)
    )
    uri, storage = for_deltalake(source)
    write_deltalake(uri, notes, storage_options=storage)
    site = Site(tmp_path / "site").create()
    site.do("ingest", sources__notes__path=source)
    assert sorted(site.store.table("notes")["text"]) == sorted(notes["text"].to_pylist())


def test_a_lease_is_kept_fresh_and_ends_with_its_job(s3):
    location = f"s3://{BUCKET}/{uuid.uuid4().hex}"
    with lease(location, seconds=3) as is_held:
        time.sleep(4)
        assert is_held()
        with pytest.raises(noterep.InputError, match="Another job"), lease(location, seconds=3):
            pass
    with open_writer(location):
        pass


def test_the_lease_of_a_killed_job_lapses(s3):
    location = f"s3://{BUCKET}/{uuid.uuid4().hex}"
    system, root = filesystem(location)
    system.open_output_stream(f"{root}/_leases/killed").close()
    with pytest.raises(noterep.InputError, match="Another job"), lease(location):
        pass
    time.sleep(2)
    with lease(location, seconds=1):
        assert system.get_file_info(f"{root}/_leases/killed").type == fs.FileType.NotFound


def test_a_training_folder_may_be_removed_twice(s3):
    folder = Folder(f"s3://{BUCKET}/{uuid.uuid4().hex}/_training")
    (folder / "run").write("checkpoint", b"weights")
    for _ in range(3):
        folder.remove()
    assert (folder / "run").read("checkpoint") is None


def test_files_are_written_to_a_bucket(s3):
    location = f"s3://{BUCKET}/{uuid.uuid4().hex}/results"
    with output_folder(location) as folder:
        (folder / "report.html").write_text("report")
    system, root = filesystem(location)
    assert system.open_input_file(f"{root}/report.html").read() == b"report"
    assert not folder.exists()


@pytest.mark.parametrize("command", ["status", "ingest"])
@pytest.mark.parametrize("mistake", ["secret", "endpoint", "no scheme", "bucket", "keys in the URI"])
def test_a_mistake_gives_one_plain_message(s3, tmp_path, monkeypatch, capfd, command, mistake):
    variables, warehouse, expected = {
        "secret": ({"AWS_SECRET_ACCESS_KEY": "wrong"}, f"s3://{BUCKET}/w", "cannot be reached"),
        "endpoint": (
            {"AWS_ENDPOINT_URL": f"http://{HOST}:{free_ports(1)[0]}"},
            f"s3://{BUCKET}/w",
            "cannot be reached",
        ),
        "no scheme": ({"AWS_ENDPOINT_URL": f"{HOST}:9000"}, f"s3://{BUCKET}/w", "must begin with"),
        "bucket": ({}, "s3://misspelt/w", "misspelt/w"),
        "keys in the URI": ({}, f"s3://{KEY}:{SECRET}@{BUCKET}/w", "AWS_ACCESS_KEY_ID"),
    }[mistake]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(CONFIG | {"warehouse": warehouse}))
    Site(tmp_path).do(command, expect=2)
    said = capfd.readouterr().err
    assert expected in said
    assert said.count("\n") == 1
    assert KEY not in said
