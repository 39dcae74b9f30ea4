import pandas as pd
import pytest

from noterep.cli import main
from noterep.synthetic.extract import write_extract
from noterep.synthetic.reactions import SIGNAL_DRUG, SIGNAL_EVENT


@pytest.mark.parametrize(
    ("notes", "patients"), [("notes/reactions-*", 2000), pytest.param("notes", 600, marks=pytest.mark.slow)]
)
def test_the_odds_ratios_recover_the_planted_signal_and_no_other(tmp_path, notes, patients):
    config = str(write_extract(tmp_path, patients, reactions=True).config)
    only = f"--set=sources.notes.path={notes}"
    assert main(["adr", "score", config, only]) == 0
    assert main(["adr", "report", config, only, "--out", str(tmp_path / "report")]) == 0
    ratios = pd.read_csv(tmp_path / "report/odds_ratios.csv")
    assert ratios[ratios.signal][["drug", "event"]].values.tolist() == [[SIGNAL_DRUG, SIGNAL_EVENT]]
    assert ratios.low[0] > 5
    assert len(ratios) > 1
    assert f"{SIGNAL_DRUG} with {SIGNAL_EVENT}" in (tmp_path / "report/report.html").read_text()
