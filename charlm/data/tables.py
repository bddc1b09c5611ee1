"""One column out of a table, as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from charlm.data import headers
from charlm.data.corpus import ChoiceNeeded, quoted
from charlm.data.headers import Row, cell, cells, commonest, folded, holds_words
from charlm.errors import CharlmError

SAMPLE_ROWS = 500
NO_DELIMITER = "\0"  # text never holds one, so each row is one cell

_OPENING_QUOTE = re.compile(r'(?<![^\t\n])"((?:(?:[^"\t]|"")*+|(?:[^"\n]|"")*+)"(?![^\t\n]))?')


@dataclass(frozen=True)
class Column:
    name: str | None  # its header, or its number in a table without one; None for a plain list
    cells: Iterable[str]
    notes: list[str]  # complete once the cells have been read
    choices: list[str]  # what else --column could be


def read_column(
    text: str, filename: str, wanted: str | None, header: bool | None = None, delimiter: str | None = None
) -> Column:
    """The column with the header or number `wanted`, else the only one that holds words."""
    text = unfenced(text)
    text = re.sub(r'\A"?sep=.?"?[,;\t]*\n', "\n", text)  # Excel's hint
    text = re.sub(r'(?<=[^\s,;"]") +(?=[,;\t\n])', "", text) if '" ' in text else text  # spaces after a closing quote
    between = delimiter or _delimiter(text, filename)
    text = re.sub(r"(?m)^[ |:]*-[ |:-]*$", "", text) if between == "|" else text  # Markdown's rule under the header
    sample = [[value.strip() for value in row] for _, row in islice(_rows(text, between, filename), SAMPLE_ROWS)]
    if not sample:
        raise CharlmError(f"{filename} is empty: none of its cells is filled.")

    start, found = headers.find_top(sample, filename, wanted)
    has_header = found is not False if header is None else header
    first, notes = start + has_header, []  # the first row of data
    if header is None and found and len(sample) > start + 3 and headers.is_second_header(sample, first):
        named = wanted is not None and folded(wanted) in map(folded, sample[start])
        if named or sample[first].count("") > sample[start].count(""):  # units, say
            notes.append(f"Skipped a second header: {quoted([' '.join(sample[first]).strip()])}.")
        else:
            start += 1
        first += 1
    top, body = sample[start], sample[first:]
    if not body and len(top) > 1:
        raise CharlmError(f"{filename} is empty: it has a header, but no rows.")
    width = max(len(top), commonest([len(row) for row in sample[start:]]))
    used = [index for index in range(width) if any(cell(row, index) for row in sample[start:])]
    names = _names(top if has_header else [], used)
    unsure = header is None and found is None
    index = _choose(names, body, filename, wanted, ", or set --no-header if the first row is data" * unsure)
    if unsure:
        row = quoted([", ".join(top)])
        raise ChoiceNeeded(
            f"The first row of {filename}, {row}, may be a header; set --header or --no-header.", "header"
        )

    if start:
        notes.append(f"Skipped above the table: {quoted([' '.join(row).strip() for row in sample[:start]], 3)}.")
    if len(used) > 1 and wanted is None:
        notes.append(f"Read the column {quoted([names[index]])}, the only one with words; for another, set --column.")
    if header is None and not has_header:
        notes.append(f"The first row, {quoted([cell(top, index)])}, was read as an item; if not, set --header.")
    elif header is None and (wanted is None or wanted.isdecimal()):
        notes.append(f"The first row, {quoted([cell(top, index)])}, was read as the header; if not, set --no-header.")

    def values() -> Iterator[str]:
        several, is_total = len(used) > 1, headers.judge_totals(body)
        for line, row in islice(_rows(text, between, filename), first, None):
            if len(row) > width and "".join(row[width:]).strip():
                raise CharlmError(
                    f"Line {line} of {filename} has {len(row)} cells where the table has {width}; "
                    f"put quotes around a cell that holds {between!r}."
                )
            value = cell(row, index)
            labels = headers.label(value), headers.label(row[0])
            if several and not headers.TOTALS.isdisjoint(labels) and is_total(row):
                notes.append(f"Skipped a row of totals, {quoted([value or row[0]])}.")
            elif not (has_header and several and row == top):  # joined exports repeat their header
                yield value

    if has_header or len(used) > 1:
        return Column(names[index], values(), notes, list(names.values()))
    return Column(None, values(), notes, [names[index]])


def unfenced(text: str) -> str:
    """Without the marks around a block that was copied out of a chat or a Markdown page."""
    return text[text.find("\n") :].rstrip().removesuffix("```") if text.startswith("```") else text


def column_choices(text: str, header: bool | None) -> list[str]:
    """Those of a table with commas."""
    try:
        return read_column(text, "", None, header, ",").choices
    except ChoiceNeeded as error:
        return list(error.choices)


def _rows(text: str, delimiter: str, filename: str, strict: bool = True) -> Iterator[tuple[int, Row]]:
    """The rows that hold anything, each with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    tabs = delimiter == "\t" or (delimiter == NO_DELIMITER and filename.lower().endswith(".tsv"))
    quote = None if tabs and _has_bare_quote(text) else '"'  # most programs that write tabs quote nothing
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict)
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


def _has_bare_quote(text: str) -> bool:
    """Whether a cell between tabs starts with a quote that is part of its text."""
    return '"' in text and not all(found[1] for found in _OPENING_QUOTE.finditer(text))


def _delimiter(text: str, filename: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def agreement(delimiter: str) -> float:
        rows = islice(_rows(text[:1_000_000], delimiter, filename, strict=False), SAMPLE_ROWS)
        widths = [len(row) for _, row in rows] or [1]
        width = commonest(widths)
        if width > 1:
            return widths.count(width) / len(widths) + (widths[0] == width) / 2
        ragged = widths[0] > 1 and fmean(each > 1 for each in widths) > 0.25  # rows without their empty ends
        return 0.1 if ragged else 0

    best = max("\t;,|", key=agreement)  # a tie goes to the one least likely to be part of a cell
    return best if agreement(best) else NO_DELIMITER


def _names(header: Row, used: list[int]) -> dict[int, str]:
    """Each column's header; its number where that is missing or repeated."""
    titles = {index: " ".join(cell(header, index).split()) for index in used}
    repeats = Counter(map(folded, titles.values()))
    return {
        index: title if title and repeats[folded(title)] == 1 else str(index + 1) for index, title in titles.items()
    }


def _choose(names: dict[int, str], body: list[Row], filename: str, wanted: str | None, or_else: str) -> int:
    wordy = [index for index in names if holds_words(cells(body, index))] or list(names)
    if wanted is None:
        if len(wordy) == 1:
            return wordy[0]
        problem = "has several columns"
    else:
        by_number = {str(index + 1): index for index in names}
        by_name = {folded(name): index for index, name in names.items()}
        if (index := (by_number | by_name).get(folded(wanted))) is not None:
            return index
        problem = f"has no single column {quoted([wanted])}"
    choices = [names[index] for index in dict.fromkeys([*wordy, *names])]
    fix = f"set --column to one of {quoted(choices[: len(wordy)], 12)}"
    raise ChoiceNeeded(f"{filename} {problem}; {fix}{or_else}.", "column", choices)
