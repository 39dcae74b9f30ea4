import pandas as pd
import pytest

from noterep.cli import main
from noterep.synthetic.extract import write_extract
from noterep.synthetic.reactions import SIGNAL_DRUG, SIGNAL_EVENT


@pytest.mark.slow
def test_the_odds_ratios_recover_the_planted_signal_and_no_other(tmp_path):
    config = str(write_extract(tmp_path, 2000, reactions=True).config)
    assert main(["adr", "score", config]) == 0
    assert main(["adr", "report", config, "--out", str(tmp_path / "report")]) == 0
    ratios = pd.read_csv(tmp_path / "report/odds_ratios.csv")
    assert ratios[ratios.signal][["drug", "event"]].values.tolist() == [[SIGNAL_DRUG, SIGNAL_EVENT]]
    assert ratios.low[0] > 5
    assert len(ratios) > 10
    assert f"{SIGNAL_DRUG} with {SIGNAL_EVENT}" in (tmp_path / "report/report.html").read_text()
