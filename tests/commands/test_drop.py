import pyarrow as pa
import pytest
from deltalake import DeltaTable

from noterep import InputError
from noterep.adr.tables import ANSWERS, CAUSALITY, TRAINING_PATIENTS, encoder_table
from noterep.warehouse import writer
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, assert_same_frames
from tests.naive import WORDS, Row, day

OLD_CONCEPT = WORDS[-1]  # which no stored cues spell, as "off" and "ever" do spell fever


def state_of(site):
    return Warehouse(str(site.warehouse)).state


def values(site, table, column):
    """Of every stored row, published or not."""
    return set(Warehouse(str(site.warehouse)).every_row(table).to_table([column])[column].to_pylist())


def fix_lexicon(site):
    """Gives glove a second version with another annotator, and promotes it."""
    site.write("lexicon.csv", [{"concept_id": word, "term": word} for word in WORDS[:-1]])
    site.do("run")
    site.do("promote", "glove", 2)


def test_a_version_goes_with_all_that_only_it_needs(engine, site, capsys):
    old = site.glove()
    annotator = old.info.annotator
    site.do("refresh", "--as-of", "2024-02-06")
    fix_lexicon(site)
    new, features = site.glove().info, site.glove().features()
    capsys.readouterr()

    site.do("drop", "glove", 1)
    said = capsys.readouterr().out
    for part in (
        "glove v1",
        "vocabulary of run 1",
        "co-occurrence counts of run 1",
        f"annotator {annotator}",
    ):
        assert part in said
    assert "config" not in said
    assert {path.parent.name for path in site.files_with(OLD_CONCEPT)} == {"notes"}
    assert not [path for path in site.files() if {"v1", annotator} & set(path.parts)]
    state = state_of(site)
    assert not [name for name in (*state.tables, *state.built_from) if "/v1" in name or annotator in name]
    assert values(site, "vocabulary", "_run") == values(site, "cooccurrence", "_run") == {new.run}
    assert_same_frames(site.glove().features(), features)
    assert_same_frames(site.glove().at(features), features)
    for call in (
        old.features,
        old.latest,
        old.concept_vectors,
        old.cooccurrence,
        lambda: old.at(features),
        lambda: site.glove(1),
    ):
        with pytest.raises(InputError, match="glove has no version 1"):
            call()

    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout")])
    site.do("refresh", "--as-of", "2024-02-08")
    assert (
        values(site, "mentions", "annotator") == values(site, "note_tokens", "annotator") == {new.annotator}
    )
    (site.folder / "erase.txt").write_text(PATIENTS[2])
    site.do("erase", "--patients", site.folder / "erase.txt")
    assert site.files_with(PATIENTS[2]) == []

    site.write("lexicon.csv", [{"concept_id": word, "term": word} for word in WORDS])
    site.do("run")
    assert site.glove(3).info.annotator == annotator
    assert len(site.store.table("note_tokens")) == len(site.store.table("notes"))


def test_what_another_version_needs_stays(site):
    windows = {"a": 2, "a1": 3, "b": 3}
    sets = {name: {"kind": "glove", "dim": 2, "window": window} for name, window in windows.items()}
    site.do("run", feature_sets=sets)
    fix_lexicon(site)
    mentions, counts = site.delta_tables()["mentions"], site.store.feature_set("a1").cooccurrence()
    for name in ("a", "b"):
        site.do("drop", name)
    site.do("drop", "glove", 1)
    assert values(site, "cooccurrence", "window") == {3, 10}
    tokens, matrix = site.store.feature_set("a1").cooccurrence()
    assert (tokens, (matrix != counts[1]).nnz) == (counts[0], 0)
    assert site.delta_tables()["mentions"] == mentions
    assert len(site.store.feature_set("a1").features()) == 26


def test_a_number_is_never_used_again(site, capsys):
    site.do("fit")
    site.do("drop", "glove", 2)
    assert "settings of v2" in capsys.readouterr().out
    site.do("fit")
    assert list(state_of(site).feature_sets["glove"].versions) == [1, 3]
    site.do("drop", "glove")
    assert "config still names glove" in capsys.readouterr().out
    assert (site.store.feature_sets, list(site.warehouse.glob("feature_sets/*"))) == ([], [])
    assert len(site.store.table("note_tokens")) == 120  # the current annotator's
    site.do("status")
    site.do("run")
    assert site.glove().version == 4
    site.do("drop", "glove", 4)  # the promoted one, but there is no other
    assert site.store.feature_sets == []


def test_a_refusal_changes_nothing(site, capsys):
    site.do("fit")
    before = site.files()
    for arguments, message in [
        (["glove", 1], "Promote another version first"),
        (["glove", 3], "no version 3"),
        (["glove", 0], "no version 0"),
        (["glov"], "nothing named glov"),
        (["adr", 1], "no versions"),
    ]:
        site.do("drop", *arguments, expect=2)
        assert message in capsys.readouterr().err
    assert site.files() == before


def test_the_adr_models_go_unless_a_feature_set_has_their_name_and_the_answers_stay(site):
    site.do("run", feature_sets="{adr: {kind: bow}}")
    with writer.open_writer(str(site.warehouse)) as warehouse:
        for table in (ANSWERS, TRAINING_PATIENTS):
            warehouse.write(table, pa.table({"patient_id": ["p"]}))
        for table in (CAUSALITY, encoder_table("bert")):
            warehouse.write(table, pa.table({"weight": [1.0]}), about_no_patient=True)
        warehouse.state.adr = {"encoder_tables": ["bert"]}
        warehouse.publish("adr train", {}, {})
    site.do("drop", "adr")
    assert (site.store.feature_sets, bool(state_of(site).adr)) == (["glove"], True)
    site.do("drop", "adr")
    assert state_of(site).adr is None
    assert not [name for name in (*state_of(site).tables, *site.delta_tables()) if name.startswith("adr/")]
    assert len(site.store.table("answers")) == 1


@pytest.fixture
def crashed(engine, site, tmp_path, monkeypatch):
    """Drops a version, and gives copies of the site as a crash at each change would have left it."""
    fix_lexicon(site)
    copies = []

    def copying(change):
        def change_and_copy(*arguments, **options):
            change(*arguments, **options)
            copies.append(site.copy_to(tmp_path / f"after{len(copies)}"))

        return change_and_copy

    with monkeypatch.context() as patches:
        for owner, name in [(writer.Writer, "_commit"), (DeltaTable, "delete"), (DeltaTable, "vacuum")]:
            patches.setattr(owner, name, copying(getattr(owner, name)))
        site.do("drop", "glove", 1)
    assert len(copies) >= 10
    # As if it was killed while it deleted a folder.
    for file in copies[4].warehouse.glob("feature_sets/glove/v1/*/*.parquet"):
        file.unlink()
    return copies


@pytest.mark.slow
def test_a_drop_that_stops_at_any_commit_can_be_run_again(site, crashed):
    features, tables = site.glove().features(), site.delta_tables()
    for each in crashed:
        assert list(state_of(each).feature_sets["glove"].versions) == [2]
        assert_same_frames(each.glove().features(), features)
        each.do("drop", "glove", 1)
        assert (each.delta_tables(), state_of(each).discarded) == (tables, {})
        assert len(list(each.warehouse.glob("mentions/*.parquet"))) == len(
            list(site.warehouse.glob("mentions/*.parquet"))
        )


@pytest.mark.slow
def test_the_next_job_finishes_a_drop_and_erasure_reaches_everything(site, crashed):
    for each in (site, *crashed[::2]):
        (each.folder / "erase.txt").write_text(PATIENTS[2])
        each.do("erase", "--patients", each.folder / "erase.txt")
        assert each.files_with(PATIENTS[2]) == []
        assert (each.delta_tables(), state_of(each).discarded) == (site.delta_tables(), {})
