"""Excel workbooks as rows of text, for the table reader."""

import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from mitocount.errors import MitocountError

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_UNPACKED_BYTES = 64 * 2**20


class TypedNumber(str):
    """A cell that the workbook stores as a number, so that its point is a decimal point in any country."""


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
            return {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except MitocountError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise MitocountError(path, f"it cannot be read ({error.strerror})", "Check the path") from error
    except Exception as error:  # a damaged workbook raises whatever its zip or XML parser does
        raise MitocountError(
            path, "it is damaged, locked by a password or not an .xlsx workbook", "Save it as .xlsx or CSV"
        ) from error


def _rows(sheet: Any) -> list[list[str]]:
    # Some programs state too small a size, which would cut rows off.
    sheet.reset_dimensions()
    return [[_text(cell) for cell in row] for row in sheet.iter_rows()]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if value % 1:
        return TypedNumber(value)
    # A format such as 0000 is how Excel keeps an id's leading zeros.
    digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 1
    return TypedNumber(f"{value:0{digits}.0f}" if isinstance(value, float) else f"{value:0{digits}}")
