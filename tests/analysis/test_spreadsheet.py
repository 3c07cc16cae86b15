import csv
import io
import math

import pytest

from sweepkit.analysis.spreadsheet import write_csv


def read_back(rows):
    file = io.StringIO(newline="")
    write_csv(file, rows)
    file.seek(0)
    return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1"])
def test_a_formula_stays_text_in_cells_and_headers(text):
    assert read_back([{text: text}]) == [[f"'{text}"], [f"'{text}"]]


def test_other_values_are_unchanged():
    row = {"a": -0.5, "b": "-1", "c": 'x,"y"\r=1', "d": "naïve", "e": [32, 64], "f": None, "g": math.nan}
    assert read_back([row])[1] == ["-0.5", "-1", 'x,"y"\r=1', "naïve", "[32, 64]", "", ""]


def test_rows_may_have_different_keys():
    assert read_back([{"a": 1}, {"b": 2}]) == [["a", "b"], ["1", ""], ["", "2"]]
