"""A file as people save it gives the result of the clean one, or a message that names the cause."""

import unicodedata

import pytest

from sweepkit.data.decoding import read_text
from sweepkit.errors import InputError
from tests.data.preparing import contents, csv, customers, noted, reviews


def text_of(frame, **options):
    return frame.to_csv(index=False, **options)


def respelled(frame, spell):
    return frame.assign(**{name: frame[name].map(spell) for name in frame.select_dtypes(float)})


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


WAYS = {
    "semicolons and decimal commas": lambda frame: text_of(frame, sep=";", decimal=","),
    "tabs": lambda frame: text_of(frame, sep="\t"),
    "bars": lambda frame: text_of(frame, sep="|"),
    "byte-order mark": lambda frame: text_of(frame).encode("utf-8-sig"),
    "latin-1": lambda frame: text_of(frame).encode("latin-1"),
    "utf-16": lambda frame: text_of(frame, sep="\t").encode("utf-16"),
    "separate accents": lambda frame: unicodedata.normalize("NFD", text_of(frame)),
    "mixed line ends": lambda frame: text_of(frame).replace("\n", "\r\n", 5).replace("0\n", "0\r"),
    "blank rows": lambda frame: text_of(frame).replace("\n", "\n\n  \n", 3) + ",\n,\n",
    "title": lambda frame: "Export, made in 2024\n\n" + text_of(frame, sep=";", decimal=","),
    "padded title": lambda frame: "Report" + "," * (frame.shape[1] - 1) + "\nRows,40\n" + text_of(frame),
    "separator line": lambda frame: "sep=;\n" + text_of(frame, sep=";"),
    "footer": lambda frame: text_of(frame) + "Total,12\nSource: the shop\n",
    "joined files": lambda frame: text_of(frame[:20]) + text_of(frame[20:]),
    "header spelling": lambda frame: text_of(
        frame.rename(columns=lambda name: f" {name.upper().replace(' ', '_')} ")
    ),
    "everything quoted": lambda frame: text_of(frame, quoting=1).replace('","', '", "'),
    "backslash escapes": lambda frame: text_of(frame, doublequote=False, escapechar="\\", quoting=1),
    "trailing separator": lambda frame: text_of(frame).replace("\n", ",\n"),
    "row numbers": lambda frame: frame.to_csv(),
    "row names from R": lambda frame: frame.to_csv(index_label=False),
    "thousands": lambda frame: text_of(respelled(frame, "${:,}".format)),
    "european thousands": lambda frame: text_of(respelled(frame, european), sep=";"),
    "brackets": lambda frame: text_of(respelled(frame, lambda one: f"({-one})" if one < 0 else f"{one} %")),
}
SAMPLES = {"table": (customers(), {"target": "churn"}), "text": (reviews(), {})}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("way", WAYS)
def test_a_file_as_people_save_it(prepared, tmp_path, sample, way):
    frame, options = SAMPLES[sample]
    content = WAYS[way](frame)
    (tmp_path / "saved.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    clean = prepared(csv(tmp_path / "clean.csv", frame), **options)
    assert contents(prepared(tmp_path / "saved.csv", **options)) == contents(clean)


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize(
    "name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip", "a.parquet", "a.jsonl.gz", "a.json"]
)
def test_other_formats(prepared, tmp_path, sample, name):
    (frame, options), path = SAMPLES[sample], tmp_path / name
    if "parquet" in name:
        frame.astype({frame.columns[-1]: "category"}).to_parquet(path)
    elif "json" in name:
        frame.to_json(path, orient="records", lines="jsonl" in name)
    else:
        csv(path, frame)
    assert contents(prepared(path, **options)) == contents(
        prepared(csv(tmp_path / "clean.csv", frame), **options)
    )


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("header", ["none", "same", "other"])
def test_columns_names_a_file_with_or_without_a_header(prepared, tmp_path, sample, header):
    frame, options = SAMPLES[sample]
    written = {"none": False, "same": True, "other": list("abcde"[: frame.shape[1]])}[header]
    path = csv(tmp_path / "a.csv", frame, header=written, sep=";", decimal=",")
    clean = prepared(csv(tmp_path / "clean.csv", frame), **options)
    assert contents(prepared(path, columns=list(frame), **options)) == contents(clean)


def test_a_cell_that_spells_a_column_name_does_not_make_a_header(prepared, tmp_path):
    path = csv(tmp_path / "a.csv", {"a": range(5, 15), "y": ["y", "n"] * 5}, header=False)
    assert sum(prepared(path, columns=["a", "y"]).info.rows.values()) == 10


def test_a_test_file_takes_its_layout_from_the_training_file(prepared, tmp_path):
    train = csv(tmp_path / "a.csv", reviews()[:30], header=False)
    bare = csv(tmp_path / "b.csv", reviews()[30:], header=False)
    renamed = csv(tmp_path / "c.csv", reviews()[30:].iloc[:, ::-1], header=["stars", "body"], sep="\t")
    expected = contents(prepared(train, columns=["text", "label"], test=bare))
    own = {"source": str(renamed), "text": "body", "target": "stars"}
    assert contents(prepared(train, columns=["text", "label"], test=own)) == expected
    assert expected[1][2][1] == [0, 1] * 5


def test_tab_separated_text_with_bare_quotation_marks(prepared, tmp_path):
    lines = "".join(f'"odd{row} start here\t{row % 2}\n' for row in range(20))
    (tmp_path / "a.tsv").write_text("text\tlabel\n" + lines)
    assert sum(prepared(tmp_path / "a.tsv").info.rows.values()) == 20


def test_skipped_and_short_lines_are_counted(prepared, tmp_path):
    rows = "".join(f"{row % 2},{row * 2},{row * 3}\n" for row in range(10))
    (tmp_path / "a.csv").write_text(f"Title\nlabel,a,b\n1,7\n{rows}The end\n")
    data = prepared(tmp_path / "a.csv")
    assert sum(data.info.rows.values()) == 11
    assert noted(data, "Skipped 1 line above") and noted(data, "remark: 14") and noted(data, "empty cells: 3")


@pytest.mark.parametrize(("text", "saved", "given"), [
    ("été à Noël çà ÉÈ", "latin-1", None), ("€5 “ok”", "cp1252", None), ("\x1b[31mÃ©\x1b[0m é", "utf-8", None),
    ("хороший фильм", "cp1251", "windows-1251"), ("хороший", "utf-8", "cp1251"), ("良い映画", "shift_jis", "sjis"),
    ("хороший", "utf-16-le", "utf-16-le"), ("é", "utf-8-sig", "utf-8-sig"), ("é", "latin-1", "ISO-8859-1"),
])  # fmt: skip
def test_encodings(tmp_path, text, saved, given):
    (tmp_path / "a.txt").write_bytes(text.encode(saved))
    assert read_text(tmp_path / "a.txt", given) == text


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", b"", {}, "is empty"),
        ("a.csv", b"a,label\n", {}, "header but no rows"),
        ("a.csv", b"1,2,0\n3,4,1\n", {}, "no header.*Name its 3 columns in `data.columns`"),
        ("a.csv", b"a b c,pos\nd e f,neg\ng h i,pos\n", {}, "no header"),
        ("a.csv", b"1,2,0\n3,4,1\n", {"columns": ["a", "b"]}, "3 columns and no header, but 2 are named"),
        ("a.csv", b"text,label\nok,1\nno, thanks,0\nfine,1\n", {}, "line 3: 3 cells"),
        ("a.csv", b'text,label\nok,1\n"open,0\nfine,1\n"a, b",0\n', {}, "line 3: a quotation mark"),
        ("a.csv", b"a,a,label\n1,2,0\n", {}, "more than one column named a"),
        ("a.tsv", b"a\tlabel\n1,234\t0\n5,678\t1\n", {}, "'1,234' in line 2.*decimals or thousands"),
        ("a.csv", b"a,label\n\xe9,1\n", {"encoding": "utf-8"}, "not text in utf-8"),
        ("a.csv", b"a,label\n", {"encoding": "klingon"}, "is not known"),
        ("a.csv", b"a,label\n", {"delimiter": "::"}, "must be one character"),
        ("a.csv.gz", b"\x1f\x8b\x08\x00", {}, "Cannot read"),
        ("a.parquet", b"PAR1", {}, "not a whole Parquet file"),
        ("a.jsonl", b'{"a": 1}\n{"a": \n', {}, "line 2"),
        ("a.xlsx", b"PK", {}, "Save the sheet as CSV"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(prepared, tmp_path, name, content, options, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        prepared(tmp_path / name, **options)
