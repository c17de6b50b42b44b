import os
import re
import stat

import numpy as np
import pandas as pd
import pytest

from jpcaci.cli import body, lines
from jpcaci.cli.format import Format
from jpcaci.cli.reading import read_covariance, read_table
from jpcaci.cli.writing import Destinations
from jpcaci.runner.files import replaced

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
    np.testing.assert_array_equal(read_covariance(saved(text), Format()), [[4, 1], [1, 2]])


