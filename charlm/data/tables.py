"""One column out of a table, as spreadsheets and people save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from charlm.data.corpus import ChoiceNeeded, quoted
from charlm.errors import CharlmError

Row = list[str]

SAMPLE_ROWS = 500
TITLE_ROWS = 12  # how far down the header may be
NO_DELIMITER = "\0"  # text never holds one, so each row is one cell

_HEADER_WORDS = re.compile(
    r"(?:\w*[ _-]?name|item|word|text|title|label|value|town|city|cities|place|country|countries|pet|species|id|"
    r"nom|prénom|nombre|nome|naam|stadt|ort|ville|имя|город|姓名|名前)s?"
)


@dataclass(frozen=True)
class Column:
    name: str | None  # its header, or its number in a table without one; None for a plain list
    cells: Iterator[str]
    notes: list[str]
    choices: list[str]  # what else --column could be


def read_column(text: str, filename: str, wanted: str | None) -> Column:
    """The column with the header or number `wanted`, else the only one that holds words."""
    if text.startswith("```"):  # copied out of a chat or a Markdown page
        text = text[text.find("\n") :].rstrip().removesuffix("```")
    text = re.sub(r'\A"?sep=.?"?[,;\t]*\n', "\n", text)  # Excel's hint
    text = re.sub(r'(?<=[^\s,;"]") +(?=[,;\t\n])', "", text) if '" ' in text else text  # spaces after a closing quote
    delimiter = _delimiter(text, filename)
    rows = _rows(text, delimiter, filename)
    sample = [[cell.strip() for cell in row] for _, row in islice(rows, SAMPLE_ROWS)]
    if not sample:
        raise CharlmError(f"{filename} is empty: none of its cells is filled.")

    start, has_header = _find_top(sample, filename, wanted)
    if has_header and len(sample) > start + 3 and _continues_header(sample, start, wanted):
        start += 1
    top, body = sample[start], sample[start + has_header :]
    if not body and len(top) > 1:
        raise CharlmError(f"{filename} is empty: it has a header, but no rows.")
    width = max(len(top), _commonest([len(row) for row in sample[start:]]))
    used = [index for index in range(width) if any(_cell(row, index) for row in sample[start:])]
    names = _names(top if has_header else [], used)
    index = _choose(names, body, filename, wanted)

    notes = []
    if start:
        notes.append(f"Skipped above the table: {quoted([' '.join(row).strip() for row in sample[:start]], 3)}.")
    first = quoted([_cell(top, index)])
    if has_header and len(used) > 1 and wanted is None:
        notes.append(f"Read the column {quoted([names[index]])}, the only one with words; for another, set --column.")
    elif has_header and wanted is None:
        notes.append(f"The first row, {first}, was read as the header.")
    elif not has_header:
        notes.append(f"The first row, {first}, was read as an item; if it is a header, set --column to it.")

    def cells() -> Iterator[str]:
        for line, row in islice(_rows(text, delimiter, filename), start + has_header, None):
            if len(row) > width and "".join(row[width:]).strip():
                raise CharlmError(
                    f"Line {line} of {filename} has {len(row)} cells where the table has {width}; "
                    f"put quotes around a cell that holds {delimiter!r}."
                )
            if not (has_header and len(used) > 1 and row == top):  # joined exports repeat their header
                yield _cell(row, index)

    if has_header or len(used) > 1:
        return Column(names[index], cells(), notes, list(names.values()))
    return Column(None, cells(), notes, [_cell(top, index)])


def _rows(text: str, delimiter: str, filename: str, strict: bool = True) -> Iterator[tuple[int, Row]]:
    """The rows that hold anything, each with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if "".join(row).strip().strip(",;"):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise CharlmError(
            f"Line {line} of {filename} opens a quote that does not close at the end of a cell."
        ) from None


def _delimiter(text: str, filename: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def agreement(delimiter: str) -> float:
        rows = islice(_rows(text[:1_000_000], delimiter, filename, strict=False), SAMPLE_ROWS)
        widths = [len(row) for _, row in rows] or [1]
        width = _commonest(widths)
        if width > 1:
            return widths.count(width) / len(widths) + (widths[0] == width) / 2
        ragged = widths[0] > 1 and fmean(each > 1 for each in widths) > 0.25  # rows without their empty ends
        return 0.1 if ragged else 0

    best = max("\t;,|", key=agreement)  # a tie goes to the one least likely to be part of a cell
    return best if agreement(best) else NO_DELIMITER


def _find_top(rows: list[Row], filename: str, wanted: str | None) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether that row is a header."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = _commonest(filled)
    least = min(2, max(filled))  # a title fills one cell, and may well be the same word as a header
    candidates = [(index, row) for index, row in enumerate(rows[:TITLE_ROWS]) if filled[index] >= least]
    if wanted is not None and not wanted.isdecimal():
        for index, row in [*candidates, *enumerate(rows[:TITLE_ROWS])]:
            if _folded(wanted) in map(_folded, row):
                return index, True

    stem = _folded(filename.rpartition(".")[0]).removesuffix("s")  # towns.csv may well be headed Town
    for index, row in candidates:
        if any(_HEADER_WORDS.fullmatch(cell) or cell.removesuffix("s") == stem for cell in map(_folded, row) if cell):
            return index, True
        if filled[index] >= usual and (least > 1 or " " not in max(row)):  # this can no longer be a title
            break

    if least == 1:
        return 0, _stands_out(max(rows[0]), [max(row) for row in rows[1:]])
    # A data frame is saved with the first cell of its header empty.
    start = next((index for index, row in enumerate(rows[:TITLE_ROWS]) if filled[index] + (not row[0]) >= usual), 0)
    return start, _over_numbers(rows, start) != {False}


def _continues_header(rows: list[Row], start: int, wanted: str | None) -> bool:
    """Whether the real header is the next row, under one that only names groups of columns."""
    if wanted is not None and _folded(wanted) in map(_folded, rows[start]):
        return False
    filled = [sum(map(bool, row)) for row in rows[start : start + 2]]
    return filled[0] < filled[1] and _over_numbers(rows, start + 1) == {True}


def _over_numbers(rows: list[Row], at: int) -> set[bool]:
    """For the cells of a row that stand above columns of numbers, whether they are words, as a header's are."""
    below = rows[at + 1 :]
    return {_is_word(cell) for index, cell in enumerate(rows[at]) if cell and not _holds_words(below, index)}


def _stands_out(first: str, others: list[str]) -> bool:
    """Whether the first cell is written unlike all the others: `Breed` above lower-case items, say."""

    def style(cell: str) -> tuple[bool, ...]:
        return cell[0].isupper(), cell.isupper() and len(cell) > 3, "_" in cell, _is_word(cell)

    styles = {style(cell) for cell in others}
    return _is_word(first) and len(styles) == 1 and style(first) not in styles


def _names(header: Row, used: list[int]) -> dict[int, str]:
    """Each column's header; its number where that is missing or repeated."""
    titles = {index: " ".join(_cell(header, index).split()) for index in used}
    repeats = Counter(map(_folded, titles.values()))
    return {
        index: title if title and repeats[_folded(title)] == 1 else str(index + 1) for index, title in titles.items()
    }


def _choose(names: dict[int, str], body: list[Row], filename: str, wanted: str | None) -> int:
    choices = list(names.values())
    if wanted is None:
        wordy = list(names) if len(names) == 1 else [index for index in names if _holds_words(body, index)]
        if len(wordy) == 1:
            return wordy[0]
        problem = "has several columns"
    else:
        by_number = {str(index + 1): index for index in names}
        by_name = {_folded(name): index for index, name in names.items()}
        if (index := (by_number | by_name).get(_folded(wanted))) is not None:
            return index
        problem = f"has no single column {quoted([wanted])}"
    raise ChoiceNeeded(f"{filename} {problem}; set --column to one of {quoted(choices, 12)}.", "column", choices)


def _holds_words(rows: list[Row], index: int) -> bool:
    cells = [cell for row in rows if (cell := _cell(row, index))]
    return bool(cells) and fmean(map(_is_word, cells)) > 0.25


def _is_word(cell: str) -> bool:
    """More letters than digits, which leaves out amounts and dates."""
    return sum(map(str.isalpha, cell)) > sum(map(str.isdigit, cell))


def _cell(row: Row, index: int) -> str:
    return row[index] if index < len(row) else ""


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _commonest(values: list[int]) -> int:
    return Counter(values).most_common(1)[0][0]
