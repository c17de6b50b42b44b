import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import reference
from typer.testing import CliRunner

import jpcaci
from jpcaci.cli.commands import app
from jpcaci.cli.reading import Format, read_covariance, read_table
from jpcaci.plot import figure

CLEAN = "a,b,c\n1.5,-20,3000.25\n4,5.125,6\n7,8,-9e-1\n"
VALUES = [[1.5, -20, 3000.25], [4, 5.125, 6], [7, 8, -0.9]]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("3000", "3.000"),
        CLEAN.replace("3000.25", '"3,000.25"').replace("-20", "−20"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        f"Marks, spring term\n\n# exported\n{CLEAN}\nSource: the register\n",
        ",a,b,c\n0,1.5,-20,3000.25\n1,4,5.125,6\n2,7,8,-0.9\n",
        "a,b,c\nx,1.5,-20,3000.25\ny,4,5.125,6\nz,7,8,-0.9\n",
        CLEAN.replace("a,b,c", "0,1,2"),
        CLEAN.replace("a,b,c\n", ""),
    ],
)
def test_files_as_people_save_them(saved, text):
    np.testing.assert_array_equal(read_table(saved(text), Format())[0], VALUES)


def test_a_labelled_file_without_a_header_loses_no_row(saved):
    data, labels = read_table(saved("5,3,4,x\n1,2,3,y\n"), Format(), "4")
    assert (data.shape, labels) == ((2, 3), ["x", "y"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("5.125", ""), "Column 'b', line 3: the value is missing"),
        (CLEAN.replace("5.125", "tall"), "Column 'b', line 3: 'tall' is not a finite number"),
        (CLEAN.replace("1.5", "1,5"), "Line 2 has 4 values"),
        ("a;b\n1.234;5\n2.500;6\n", "could be 1.234 or 1234; pass --decimal"),
        (CLEAN.replace("a,b,c", "2019,2020,2021"), "pass --header or --no-header"),
        (",a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "Line 4 is a summary"),
        ("a,b\n1.5,2,3\n2.5,4,5\n", "first column holds numbers but has no name"),
        ("a,b\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_doubtful_files_name_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read_table(saved(text), Format())


def test_another_encoding_is_refused(saved):
    with pytest.raises(ValueError, match="UTF-8"):
        read_table(saved(CLEAN, "utf-16"), Format())


@pytest.mark.parametrize(
    "text",
    [
        "4,1\n1,2\n",
        "a,b\n4,1\n1,2\n",
        ",a,b\na,4,1\nb,1,2\n",
        "name,a,b\na,4,1\nb,1,2\n",
        ",0,1\n0,4,1\n1,1,2\n",
    ],
)
def test_covariance_files(saved, text):
    np.testing.assert_array_equal(read_covariance(saved(text), None), [[4, 1], [1, 2]])


FRAME = pd.DataFrame(reference.sample(0, 30, 3), columns=["=1+1", "$x^$", "\x1b[31m[red]"])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_ci_prints_saves_and_draws_and_keeps_names_as_text(saved, tmp_path):
    printed = run(
        "ci",
        saved(FRAME.to_csv(index=False)),
        "--seed",
        3,
        "--output",
        tmp_path / "out.csv",
        "--plot",
        tmp_path / "out.png",
    )
    expected, table = (
        jpcaci.confidence_intervals(FRAME, seed=3).to_frame(),
        pd.read_csv(tmp_path / "out.csv"),
    )
    assert list(table) == list(expected)
    np.testing.assert_allclose(table[["low", "high"]], expected[["low", "high"]], rtol=1e-12)
    assert f"{expected['low'][0]:.6g}" in printed
    assert r"\x1b[31m[red]" in printed
    assert table["variable"][3] == "'=1+1"
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_coverage_runs_the_papers_study_by_default(tmp_path):
    printed = run(
        "coverage",
        "--simulations",
        40,
        "--output",
        tmp_path / "out.csv",
        "--plot",
        tmp_path / "out.png",
    )
    table = pd.read_csv(tmp_path / "out.csv")
    assert "n = 200" in printed
    assert len(table) == 6 * 20
    assert table["truth"][0] == pytest.approx(124.814224)


def test_coverage_of_a_users_data(saved):
    printed = run(
        "coverage",
        "--data",
        saved(FRAME.to_csv()),
        "--population",
        "t",
        "--method",
        "normal",
        "--statistic",
        "eigenvalues",
    )
    assert "Student t(8) population, n = 30" in printed
    assert f"{reference.fit(FRAME.to_numpy(), ddof=0).eigenvalues[0]:.6g}" in printed


def test_influence_lists_the_largest_first(saved, tmp_path):
    path = saved(FRAME.assign(name=[f"pupil{i}" for i in range(30)]).to_csv(index=False))
    printed = run(
        "influence",
        path,
        "--index",
        "name",
        "--top",
        2,
        "--compare",
        "--output",
        tmp_path / "out.csv",
        "--plot",
        tmp_path / "out.png",
    )
    expected = jpcaci.influence(FRAME)
    assert printed.splitlines()[2].split()[0] == f"pupil{expected.norm.argmax()}"
    assert "empirical vs sample" in printed
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv")["influence"], expected.values.ravel(), rtol=1e-9
    )
    assert "cooks_distance" in run(
        "influence", path, "--drop", 4, "--summary", "--plot", tmp_path / "out.svg"
    )


def test_clafic(saved, tmp_path):
    labels = ["-1", "+1"] * 15
    path = saved(FRAME.assign(kind=labels).to_csv(index=False))
    printed = run(
        "clafic",
        path,
        "--label",
        "kind",
        "--components",
        "1,2",
        "--patterns",
        "--test",
        path,
        "--output",
        tmp_path / "out.csv",
        "--plot",
        tmp_path / "out.png",
    )
    model = jpcaci.clafic(FRAME, labels, [1, 2])
    assert f"{model.accuracy(FRAME, labels):.4f} on the test rows" in printed
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv")["influence"], model.influence().values, rtol=1e-9
    )
    points = figure(model.influence_patterns()).axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(points, model.influence_patterns().scores[:, :2])


def test_uci_files_are_read_as_distributed(reference_data):
    printed = run(
        "clafic",
        reference_data / "segmentation.data",
        "--label",
        1,
        "--class",
        "PATH",
        "--class",
        "GRASS",
        "--components",
        4,
    )
    assert "60 rows and 19 features" in printed


def test_the_process_reports_an_error_in_one_line_and_loses_nothing(saved, tmp_path):
    path = saved(CLEAN)
    command = [sys.executable, "-m", "jpcaci", "ci", path, "--output", path]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "would overwrite the input" in done.stderr
    assert path.read_text() == CLEAN
