import math
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitocount.base.errors import MitocountError
from mitocount.tables import workbooks
from mitocount.tables.table import format_table, read_table

COLUMNS = {"case": ("id",), "size mm": ()}


@pytest.fixture
def read(tmp_path):
    def run(text, optional=None):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv", COLUMNS, optional)

    return run


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "text",
    [
        "case,size mm\n007,1.5\n8,1200\n",
        "\ufeffCase;Size (mm)\r\n007;1,5\r\n;\r\n8;1.200\r\n",
        'An "open quote\n\nID\tSIZE_MM\n007\t1.5\n\nID\tSIZE_MM\n8\t1,200\n',
        'case,"size\nmm",\n 007 ,"1,5",\n8,1 200,\n',
        "sep=;\ncase;size mm\n007;1.5\n8;1.2e3",
        "case,size mm\n007,1.5\n8,1200\n\nTotal,1201.5\nMEAN:,600.8\n",
        "size mm;case\n1,5;007\n1200;8\n1.201,5;Gesamt\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    table = read(text)
    assert (table.text("case"), table.numbers("size mm")) == (["007", "8"], [1.5, 1200])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case;size mm\na;1.200\n", "line 2: size mm '1.200' could hold decimals or thousands"),
        ("case,size mm\na,1\n\nb,big\n", "line 4: size mm 'big' is not a number"),
        ("case,size mm\na,inf\n", "not a number"),
        ("case,size mm\na,\n", "not a number"),
        ("case,size mm\na,1,5\n", "line 2 has more cells"),
        ("case,size mm,Size MM\na,1,2\n", "two columns are headed"),
        ("case,size\na,1\n", "lacks size mm. Check its headings: case, size"),
        ('case,size mm\n"a,1\nb,2\n', "not a readable table"),
        ("", "no header row"),
        ("case,size mm\na,1\nb,2\nTotal,7\n", "line 4: 'Total' looks like a sum"),
        ("case,size mm\na,1\nb,2\nSubtotal,3\nc,4\n", "line 4: 'Subtotal' looks like a sum"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(MitocountError, match=message):
        read(text).numbers("size mm")


def test_blanks_take_the_stand_in_and_optional_columns_may_be_absent(read):
    table = read("case,size mm\na,N/A\nb,2\n", {"note": ()})
    assert table.numbers("size mm", missing=-1) == [-1, 2]
    assert "note" not in table
    assert table.text("note") == ["", ""]


def test_punctuation_tells_headings_apart_when_nothing_else_does(read):
    assert read("case,size mm,ER+,ER-\na,1,2,3\n", {"ER-": ()}).numbers("ER-") == [3]


def test_a_total_mastectomy_is_no_sum(read):
    assert read("case,surgery,size mm\n1,partial,4\n2,total,6\n3,total,10\n").text("case") == ["1", "2", "3"]


def test_the_other_columns_are_at_hand(read):
    assert read("note,case,,size mm,empty\nbig,a,?,1\n").others() == [("note", ["big"]), ("", ["?"])]


def test_a_far_cell_cannot_fill_the_memory(tmp_path):
    book = workbook(tmp_path / "t.xlsx", data=[list(COLUMNS)])
    for row in range(2, 700):
        book["data"][f"XFD{row}"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(MitocountError, match="10,000,000 cells"):
        read_table(tmp_path / "t.xlsx", COLUMNS)


def test_some_rows_keep_the_decimal_mark_and_lines_of_the_whole(read):
    part = read("case;size mm\na;1,5\nb;1,250\n").take([1])
    assert (part.numbers("size mm"), part.lines) == ([1.25], [3])


def test_a_workbook_reads_as_excel_shows_it(tmp_path):
    rows = [["Cohort"], [], ["Case", "Size mm"], [7, 1.234, None, "a note"], [], ["08", "2,5"], [9, None]]
    book = workbook(tmp_path / "t.XLSX", notes=[["Read me"]], data=rows)
    book["data"]["A4"].number_format = "000"
    book.save(tmp_path / "t.XLSX")
    table = read_table(tmp_path / "t.XLSX", COLUMNS)
    assert (table.text("case"), table.lines) == (["007", "08", "9"], [4, 6, 7])
    assert table.numbers("size mm", missing=math.inf) == [1.234, 2.5, math.inf]


def test_two_sheets_that_fit_are_not_chosen_between(tmp_path):
    rows = [["case", "size mm"], ["a", 1]]
    workbook(tmp_path / "t.xlsx", old=rows, new=rows)
    with pytest.raises(MitocountError, match="'old' and 'new' both have"):
        read_table(tmp_path / "t.xlsx", COLUMNS)


def test_a_workbook_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "0" * 200)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    for name, message in {
        "old.xls": "Save it as .xlsx",
        "big.xlsx": "limit",
        "no.xlsx": "Check the path",
    }.items():
        with pytest.raises(MitocountError, match=message):
            read_table(tmp_path / name, COLUMNS)


@given(st.text('=+-@a,;"1', min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_what_is_written_runs_as_no_formula_and_reads_back(tmp_path_factory, name, size):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(format_table(list(COLUMNS), [[name, size]]))
    table = read_table(path, COLUMNS)
    assert table.rows[0][0][0] not in "=+-@"
    assert (table.text("case"), table.numbers("size mm")) == ([name], [size])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["µm", "Größe", "José Ñ", "Å1 – 2 €", "plain"])
@pytest.mark.parametrize("rows_above", [0, 3000])
def test_excels_encodings(tmp_path, encoding, name, rows_above):
    text = "case\tsize mm\r\n" + "1\t2\r\n" * rows_above + f"{name}\t3\r\n"
    (tmp_path / "t.txt").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "t.txt", COLUMNS).text("case")[-1] == name
