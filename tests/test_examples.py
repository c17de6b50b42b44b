import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(monkeypatch, capsys):
    def output_of(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return output_of


def test_matsushita(run):
    printed = run("matsushita.py", "--simulations", 300, "--paper-only")
    assert "0.981" in printed.split("Monte Carlo errors apart")[1]  # the paper's slip stands out


def test_hayashi(run, reference_data):
    printed = run("hayashi.py", reference_data / "segmentation.data")
    assert "[40, 58, 49, 60]" in printed
    assert "[1.202 0.915 0.08 ]" in printed


def test_own_statistic(run):
    assert ", past 1.8" in run("own_statistic.py")
