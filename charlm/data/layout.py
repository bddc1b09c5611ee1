"""What the lines of a plain text are: a list, paragraphs, a table or running text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import fmean, median

from charlm.data.corpus import KINDS, MIN_ITEMS, ChoiceNeeded

BLANK_LINES = re.compile(r"\n\s*\n")
_CLAUSE_ENDS = tuple('.,;:!?)]{}"”»…。，、；：！？」』।؟')
_COUNTED = (re.compile(r"^ *(\S.*?) +(\d+) *$", re.MULTILINE), re.compile(r"^ *(\d+) +(\S.*?) *$", re.MULTILINE))
_LOG_TIME = re.compile(r":\d\d,\d{3}[ \]]")  # 12:00:00,123
_GUTENBERG = r"\*\*\* ?{} OF TH(?:E|IS) PROJECT GUTENBERG[^*]{{0,300}}\*\*\*"


def filled_lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]+", text) if not match[0].isspace())


def _first_lines(text: str) -> list[str]:
    return [line.strip() for line in islice(filled_lines(text), 200)]


def without_licence(text: str) -> str:
    """What lies between the START and END lines of each Project Gutenberg book; any other text as it is."""
    before, *books = re.split(_GUTENBERG.format("START"), text)
    kept = [re.split(_GUTENBERG.format("END"), book)[0] for book in books or [before]]
    return text if kept == [text] else "\n\n".join(book.strip("\n") for book in kept) + "\n"


def has_tabs(text: str) -> bool:
    """Spreadsheets save tables as .txt too, with tabs."""
    lines = _first_lines(text)
    return len(lines) >= MIN_ITEMS and fmean("\t" in line for line in lines) > 0.8


def has_cells(text: str) -> bool:
    """Whether commas, semicolons or bars cut most lines into the same number of cells, and those are no sentences."""
    lines = [line[:10_000] for line in _first_lines(text)]
    if len(lines) < MIN_ITEMS or fmean(bool(_LOG_TIME.search(line)) for line in lines) > 0.5:
        return False
    for delimiter in (each for each in ",;|" if sum(each in line for line in lines) > len(lines) / 2):
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines]
        width, count = Counter(len(row) if sum(map(bool, row)) > 1 else 1 for row in rows).most_common(1)[0]
        prose = fmean(
            f"{delimiter} " in line and (line[-1] in ".!?" or len(line.split()) > 4 * width) for line in lines
        )
        if width > 1 and count >= min(0.8 * len(rows), len(rows) - 4) and prose < 0.5:
            return True
    return False


def has_long_lines(text: str) -> bool:
    return fmean(len(line.split()) for line in _first_lines(text)) > 4


def counts_as_table(text: str) -> str | None:
    """Different words, each with a count after or before a space, as a table with tabs."""
    lines = _first_lines(text)
    for word, pattern in enumerate(_COUNTED, start=1):
        words = {found[word] for line in lines if (found := pattern.match(line[:200]))}
        if len(words) >= max(MIN_ITEMS, 0.9 * len(lines)) and fmean(len(each.split()) for each in words) < 1.5:
            table = pattern.sub(lambda found: f"{found[1]}\t{found[2]}", text.strip())
            return table if pattern.match(lines[0]) else table.replace(" ", "\t", 1)  # a header
    return None


def run_on_list(text: str) -> list[str] | None:
    """The items of a list that was typed on one line, which may be wrapped after its commas."""
    lines = _first_lines(text)
    delimiter = max(",;\t|、，", key=lines[0].count)
    if not all(line.endswith(delimiter) for line in lines[:-1]) or lines[0].count(delimiter) < 3:
        return None
    line = text.strip().removeprefix("[").removesuffix("]").removesuffix(".").replace("\n", " ")
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    quote = "'" if line.startswith("'") else '"'
    items = next(csv.reader([line], delimiter=delimiter, quotechar=quote, skipinitialspace=True))
    first = [item for item in items[:500] if item]
    short = len(first) >= MIN_ITEMS and fmean(len(item.split()) for item in first) <= 3
    return items if short and fmean(bool(re.search("[。！？]|[.!?] ", item)) for item in first) < 0.2 else None


def guess_kind(text: str, name: str) -> str:
    """Judge by the shape of the lines. A few blank rows and stray spaces never stop a list from being one."""
    raw = list(islice(filled_lines(text), 5000))
    lines = [line.strip() for line in raw]
    if not lines:
        return "text"
    length = fmean(len(line) for line in lines)
    words = fmean(len(line.split()) for line in lines)
    clauses = fmean(line.endswith(_CLAUSE_ENDS) for line in lines)
    code = fmean(" = " in line for line in lines)
    short = length <= 30 and words <= 4 and clauses + code < 0.3
    indented = fmean(line.startswith(("  ", "\t")) for line in raw)
    paragraphs = text.count("\n\n", 0, sum(map(len, raw))) / len(lines)
    sentences = clauses > 0.5 and (words > 4 or fmean(line[-1] in "。，！？；" for line in lines) > 0.5)
    laid_out = (indented > 0.1 or paragraphs > 0.05) and clauses + code > 0.2
    if not short and (len(lines) < MIN_ITEMS or length > 50 or sentences or laid_out):
        return "text"

    sizes = [block.count("\n") + 1 for block in BLANK_LINES.split(text[:100_000].strip())]
    unlike_names = words > 2.5 or fmean(bool(re.search("[:|=]", line)) for line in lines) > 0.3
    if len(sizes) >= 3 and 2 <= median(sizes) <= 60 and (unlike_names or (len(set(sizes)) == 1 and sizes[0] <= 4)):
        fix = "set --kind to paragraphs if each block is one item, to items if each line is, or to text"
        raise ChoiceNeeded(f"{name} has blocks of lines between blank lines; {fix}.", "kind", KINDS)
    if short:
        return "items"
    fix = "set --kind to items or text"
    raise ChoiceNeeded(f"{name} could be a list with one item a line, or running text; {fix}.", "kind", KINDS)
