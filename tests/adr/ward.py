"""A site whose config has only sources and `adr`."""

from functools import cache

import pandas as pd
import yaml

from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.knowledge import Knowledge
from noterep.adr.marking import mark_notes
from noterep.adr.tables import EXPOSURES
from noterep.cli import main
from noterep.warehouse.reader import Warehouse
from tests.hospital import Site


@cache
def knowledge():
    return Knowledge(ReactionFinder())


def marked(subjects):
    return mark_notes(subjects, knowledge())


class Ward(Site):
    def create(self, **settings):
        for folder in ("notes", "answers"):
            (self.folder / folder).mkdir(parents=True)
        (self.folder / "answers/none.csv").write_text("note_id,question,answer\n")
        sources = {name: {"path": name} for name in ("notes", "answers")}
        config = {"sources": sources, "adr": {}, "tracking": {"enabled": False}} | settings
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))
        return self

    def adr(self, step, *extra, expect=0, **settings):
        assert main(["adr", *self.arguments(step, *extra, **settings)]) == expect

    def export(self, name="out"):
        self.adr("export", "--out", self.folder / name)
        sheet = pd.read_csv(self.folder / name / "worklist.csv", dtype=str, keep_default_na=False)
        return (self.folder / name / "worklist.html").read_text(), sheet

    def worklist(self):
        return self.store.table("adr_worklist").set_index(["note_id", "drug"]).sort_index()

    def exposures(self):
        rows = Warehouse(str(self.warehouse)).read(EXPOSURES).to_pandas()
        return rows.groupby("patient_id").name.agg(set).to_dict()
