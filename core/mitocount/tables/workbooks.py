"""Excel workbooks as rows of text, for the table reader."""

import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from mitocount.base.errors import MitocountError
from mitocount.tables.numbers import TypedNumber

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_UNPACKED_BYTES = 64 * 2**20
# One far cell costs a few bytes in the file, and all the empty ones before it in memory.
MAX_CELLS = 10_000_000
_CELLS_OF_A_ROW = 8  # what even an empty row takes


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                limit = f"{MAX_UNPACKED_BYTES >> 20} MB"
                raise MitocountError(path, f"unpacked, it is over the limit of {limit}", "Save it as CSV")
        # openpyxl warns of styles and extensions that it would lose on saving.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            return _visible_sheets(path, book)
    except (MitocountError, MemoryError, PermissionError):
        raise
    except Exception as error:  # a damaged workbook raises whatever its zip or XML parser does
        raise MitocountError(
            path, "it is damaged, locked by a password or not an .xlsx workbook", "Save it as .xlsx or CSV"
        ) from error


def _visible_sheets(path: Path, book: Any) -> dict[str, list[list[str]]]:
    sheets, cells = dict[str, list[list[str]]](), 0
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        # Some programs state too small a size, which would cut rows off.
        sheet.reset_dimensions()
        rows = sheets[sheet.title] = []
        for row in sheet.iter_rows():
            if (cells := cells + max(len(row), _CELLS_OF_A_ROW)) > MAX_CELLS:
                raise MitocountError(path, f"it spans over {MAX_CELLS:,} cells", "Save it as CSV")
            rows.append(["" if cell.value is None else _text(cell) for cell in row])
    return sheets


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).strip()
    if value % 1:
        return TypedNumber(value)
    # A format such as 0000 is how Excel keeps an id's leading zeros.
    digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 1
    return TypedNumber(f"{value:0{digits}.0f}" if isinstance(value, float) else f"{value:0{digits}}")
