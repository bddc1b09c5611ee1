"""One column out of an Excel workbook."""

import csv
import io
import warnings
import zipfile
from dataclasses import replace
from functools import lru_cache

from charlm.data.corpus import MIN_ITEMS, ChoiceNeeded, quoted
from charlm.data.decoding import clean
from charlm.data.headers import folded
from charlm.data.tables import Column, column_choices, read_column
from charlm.errors import CharlmError

SUFFIXES = (".xlsx", ".xlsm")


def unpacked_size(content: bytes, filename: str) -> int:
    try:
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except zipfile.BadZipFile:
        raise _damaged(filename) from None


def read_sheet(content: bytes, filename: str, wanted: str | None, header: bool | None) -> Column:
    """Of several sheets, a column is named as Excel does it, `Sheet!column`, or alone if only one sheet has it."""
    sheets = _sheets(content, filename)
    tables = [title for title, text in sheets.items() if text.count("\n") >= MIN_ITEMS] or list(sheets)[:1]
    if not tables:
        raise CharlmError(f"{filename} is empty: none of its cells is filled.")
    if len(tables) == 1:
        column = read_column(sheets[tables[0]], filename, wanted, header, ",")
        return replace(column, notes=[f"Read the sheet {quoted(tables)}."] * (len(sheets) > 1) + column.notes)

    choices = {f"{title}!{name}": (title, name) for title in tables for name in column_choices(sheets[title], header)}
    found = [key for key, (_, name) in choices.items() if wanted and folded(wanted) in (folded(key), folded(name))]
    if len(found) != 1:
        fix = f"set --column to one of {quoted(list(choices), 12)}"
        raise ChoiceNeeded(f"{filename} has several sheets; {fix}.", "column", list(choices))
    title, name = choices[found[0]]
    return replace(read_column(sheets[title], filename, name, header, ","), name=found[0], choices=list(choices))


@lru_cache(maxsize=1)  # choosing a column reads the file again
def _sheets(content: bytes, filename: str) -> dict[str, str]:
    """The visible sheets that hold anything, as CSV. A formula gives its last value."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # many programs state them wrongly
                    csv.writer(text := io.StringIO()).writerows(filter(any, sheet.iter_rows(values_only=True)))
                    sheets[sheet.title] = unescape(text.getvalue())
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise _damaged(filename) from error
    return {title: clean(text, filename) for title, text in sheets.items() if text}


def _damaged(filename: str) -> CharlmError:
    return CharlmError(f"{filename} does not open as an Excel workbook: it is damaged, or has a password.")
