"""Which rows of a table are not data: its title, its headers and its totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from statistics import fmean

Row = list[str]

TITLE_ROWS = 12  # how far down the header may be
TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale", "итого", "合计"}

_HEADER_WORDS = re.compile(
    r"(?:\w*[ _-]?name|item|word|text|title|label|value|town|city|cities|place|country|countries|pet|species|id|"
    r"nom|prénom|nombre|nome|naam|stadt|ort|ville|имя|город|姓名|名前)s?"
)
_MISSING = {"n/a", "#n/a", "na", "n.a.", "nan", "null", "none", "unknown", "missing", "tbd"}


def find_top(rows: list[Row], filename: str, wanted: str | None) -> tuple[int, bool | None]:
    """Where the table starts, below any title, and whether that row is a header; None if nothing tells."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = commonest(filled)
    least = min(2, max(filled))  # a title fills one cell, and may well be the same word as a header
    candidates = [(index, row) for index, row in enumerate(rows[:TITLE_ROWS]) if filled[index] >= least]
    if wanted is not None and not wanted.isdecimal():
        for index, row in [*candidates, *enumerate(rows[:TITLE_ROWS])]:
            if folded(wanted) in map(folded, row):
                return index, True

    stem = folded(filename.rpartition(".")[0]).removesuffix("s")  # towns.csv may well be headed Town
    for index, row in candidates:
        titles = map(folded, _unrepeated(rows, index))
        if any(_HEADER_WORDS.fullmatch(title) or title.removesuffix("s") == stem for title in titles):
            return index, True
        if filled[index] >= usual and (least > 1 or " " not in max(row)):  # this can no longer be a title
            break

    if least == 1:
        return 0, _stands_out(max(rows[0]), [max(row) for row in rows[1:]])
    # A data frame is saved with the first cell of its header empty.
    start = next((index for index, row in enumerate(rows[:TITLE_ROWS]) if filled[index] + (not row[0]) >= usual), 0)
    if over := _over_numbers(rows, start):
        return start, True in over
    if not rows[start][0] and filled[start] == usual - 1:
        return start, True
    if len(_unrepeated(rows, start)) < filled[start]:
        return start, False
    below = [(title, cells(rows[start + 1 :], index)) for index, title in enumerate(rows[start]) if title]
    unlike = any(_stands_out(title, values) or 5 * len(set(values)) <= len(values) for title, values in below)
    return start, True if unlike else None


def is_second_header(rows: list[Row], at: int) -> bool:
    """Whether the row under a header is one too. One word among numbers is not enough: it may be a stray remark."""
    row, over = rows[at], _over_numbers(rows, at)
    if False in over or len(row) < 2:
        return False
    if any(_HEADER_WORDS.fullmatch(folded(title)) for title in _unrepeated(rows, at)):
        return True
    below = [(title, cells(rows[at + 1 :], index)) for index, title in enumerate(row)]
    unlike = any(not title or _stands_out(title, values) for title, values in below if holds_words(values))
    above_numbers = sum(bool(title) and not holds_words(values) for title, values in below)
    return bool(over) and (unlike or above_numbers > 1 or row.count("") < rows[at - 1].count(""))


def judge_totals(body: list[Row]) -> Callable[[Row], bool]:
    """A test for a row labelled as a total, which may be a word like any other: a sum is the largest of its column."""

    def size(value: str) -> int:
        return int(re.sub(r"\D", "", value)[:30] or 0)

    largest: Counter[int] = Counter()
    for row in body:
        if not TOTALS & set(map(label, row)):
            largest |= Counter(dict(enumerate(map(size, row))))

    def is_total(row: Row) -> bool:
        sums = [size(value) >= largest[index] for index, value in enumerate(row) if size(value)]
        return any(sums) if sums else bool(largest)  # a formula that was never computed is empty

    return is_total


def label(value: str) -> str:
    return value.lower().strip(" :")


def _unrepeated(rows: list[Row], at: int) -> list[str]:
    """The filled cells of a row that do not come again further down, as the values of a column may."""
    below = [row for row in rows[at + 1 :] if row != rows[at]]
    return [value for index, value in enumerate(rows[at]) if value and value not in cells(below, index)]


def _over_numbers(rows: list[Row], at: int) -> set[bool]:
    """For the cells of a row that stand above columns of numbers, whether they are words, as a header's are."""
    titles = set(_unrepeated(rows, at))
    above = [value for index, value in enumerate(rows[at]) if value and not holds_words(cells(rows[at + 1 :], index))]
    return {_is_word(value) and value in titles and folded(value) not in _MISSING for value in above}


def _stands_out(first: str, others: list[str]) -> bool:
    """Whether the first cell is written unlike all the others: `Breed` above lower-case items, say."""

    def style(value: str) -> tuple[bool, ...]:
        return value[0].isupper(), value.isupper() and len(value) > 3, "_" in value, _is_word(value)

    styles = {style(value) for value in others}
    return _is_word(first) and len(styles) == 1 and style(first) not in styles


def holds_words(values: list[str]) -> bool:
    return bool(values) and fmean(map(_is_word, values)) > 0.25


def _is_word(value: str) -> bool:
    """More letters than digits, which leaves out amounts and dates."""
    return sum(map(str.isalpha, value[:200])) > sum(map(str.isdigit, value[:200]))


def cell(row: Row, index: int) -> str:
    return row[index] if index < len(row) else ""


def cells(rows: list[Row], index: int) -> list[str]:
    """The filled ones of a column."""
    return [value for row in rows if (value := cell(row, index))]


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def commonest(values: list[int]) -> int:
    return Counter(values).most_common(1)[0][0]
