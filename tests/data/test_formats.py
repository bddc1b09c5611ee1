import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import charlm
from charlm.cli import app
from charlm.data.corpus import ChoiceNeeded
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import reproduce
from tests.corpora import read_corpus

TOWNS = ["Ashford", "Brimley", "Corwick", "Dunmère", "Elm Stow", "Fernby"]
TOWNS += ["Glenrock", "Harlow", "Ivydale", "Juniper", "Kelwood", "Larkhill"]
FRAME = pd.DataFrame({"people": range(100, 112), "borough": TOWNS})
VERSES = [f"cold rain on {town}\n  the kettle starts its song\nnobody is home" for town in TOWNS]


def rows(row, header=""):
    sides = ["South", "North"] * 6
    return header + "".join(row.format(town=town, n=100 + n, side=sides[n]) + "\n" for n, town in enumerate(TOWNS))


def read(text, filename="a.txt", **options):
    return read_corpus(text.encode() if isinstance(text, str) else text, filename, **options)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


FORMS = [
    ("a.txt", FRAME.to_csv(index=False)),
    ("a.txt", rows("{town},{n}")),
    ("a.txt", rows("{town} {n}")),
    ("a.txt", rows("{town} {n}", "word count\n")),
    ("a.txt", rows("    {n} {town}")),
    ("a.md", rows("| {town} | {n} |", "| borough | people |\n|---|--:|\n")),
    ("a.txt", ", ".join(TOWNS) + ".\n"),
    ("a.txt", repr(TOWNS)),
    ("a.csv", ",".join(TOWNS)),
    ("a.csv", rows("{town},{n}", "Details,Values\nname,people\n") + "Total,1266\n"),
    ("a.csv", rows("{town},{n}", "borough,area\n,km\n")),
    ("a.csv", rows("{town},{n}", "borough,people\n").replace("100", "unknown")),
    ("a.csv", rows("{town},{n}", "borough,people\n").replace("100", "about 100")),
    ("pasted text", f"```json\n{json.dumps(TOWNS, indent=2)}\n```"),
    ("a.json", json.dumps(TOWNS, indent=2)),
    ("a.json", json.dumps({"description": "Some towns", "towns": TOWNS})),
    ("a.json", json.dumps(dict.fromkeys(TOWNS, 3))),
    *(("a.json", FRAME.to_json(orient=orient)) for orient in ("records", "columns", "index", "values", "split")),
    ("a.jsonl", FRAME.to_json(orient="records", lines=True)),
    ("pasted text", FRAME.to_json(orient="records", lines=True)),
    ("pasted text", json.dumps(TOWNS, indent=2)),
    ("a.xlsx", workbook(Notes=[["Read me"]], Data=[["Our towns"], [], ["people", "borough"], *FRAME.values.tolist()])),
    ("a.txt", rows("\x1b[32m{town}\x1b[0m")),
]


@pytest.mark.parametrize(("filename", "text"), FORMS, ids=range(len(FORMS)))
def test_these_need_no_option(filename, text):
    assert read(text, filename).items == TOWNS


def test_lines_with_a_comma_are_a_table_or_whole():
    text = rows("{town}, {side}")
    with pytest.raises(ChoiceNeeded, match=r"--column.*--kind to items"):
        read(text)
    assert read(text, kind="items").items == text.splitlines()
    assert read(text, column="1").items == TOWNS


def test_long_lines_with_a_number_are_not_cut_unasked():
    log = rows("\x1b[32mINFO\x1b[0m 2024-01-01 12:00:00,{n} started a worker on the host in {town}")
    assert read(log).kind == "text"
    with pytest.raises(ChoiceNeeded, match="--kind to items"):
        read(rows("The Night of the Living {town},{n}"))


def test_a_first_row_that_nothing_tells_apart_needs_the_switch():
    text = rows("{town},Upper {town}")
    with pytest.raises(ChoiceNeeded, match="--no-header"):
        read(text, "a.csv", column="1")
    assert read(text, "a.csv", column="1", header=False).items == TOWNS
    assert read(text, "a.csv", column="1", header=True).items == TOWNS[1:]


def test_words_that_look_like_a_header_or_a_total_stay():
    assert read(rows("{town},Town"), "a.csv", column="1").items == TOWNS
    assert read(rows("{town},{n}") + "total,7\n", "a.csv").items == [*TOWNS, "total"]


def test_quotes_between_tabs():
    for written in ('"Bravo" says he', '"""Bravo"" says he"'):
        assert read(rows("{n}\t{town}") + f"1\t{written}\n", "a.tsv").items == [*TOWNS, '"Bravo" says he']


def test_columns_of_words_are_offered_first():
    with pytest.raises(ChoiceNeeded, match=r"one of 'name', 'side'\."):
        read(rows("{n}," * 20 + "{town},{side}", "".join(f"s{n}," for n in range(20)) + "name,side\n"), "a.csv")


def test_several_fields_or_sheets_need_a_choice():
    records = rows('{{"town": {{"name": "{town}"}}, "side": "{side}"}}')
    book = workbook(A=[["name"], *([town.upper()] for town in TOWNS)], B=[["name"], *([town] for town in TOWNS)])
    for content, filename, choices in (
        (records, "a.jsonl", {"town.name", "side"}),
        (book, "a.xlsx", {"B!name", "A!name"}),
    ):
        with pytest.raises(ChoiceNeeded) as error:
            read(content, filename)
        assert set(error.value.choices) == choices
    assert read(records, "a.jsonl", column="town.name").items == read(book, "a.xlsx", column="B!name").items == TOWNS


def test_verse_is_never_shuffled_line_by_line_unasked():
    for blocks in (VERSES, [f"X:{n}\nK:G\nGAB c2d|edc B{n}A|" for n in range(12)]):
        text = "\r\n \r\n".join(blocks)
        with pytest.raises(ChoiceNeeded, match="paragraphs"):
            read(text)
        assert read(text, kind="paragraphs").items == read(json.dumps(blocks), "a.json").items == blocks
        assert load_corpus(blocks).items == blocks


def test_a_gutenberg_book_loses_its_licence():
    book = "".join(f"It was the {n}th time that she had come to the house by the sea.\n" for n in range(9))
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK THE\nHOUSE ***"
    corpus = read(f"Title: The House\n\n{mark.format('START')}\n\n{book}\n{mark.format('END')}\nThe licence.\n")
    assert corpus.text == book
    assert "Gutenberg" in corpus.notes[0]


@pytest.mark.parametrize(
    ("content", "filename", "cause"),
    [
        ("“Déjà vu,” said Zoë.\n".encode() * 20 + b"It\x92s late.\n", "a.txt", "Line 21 .* not valid utf-8"),
        (("Река течёт через лес\n" * 20).encode()[:-2], "a.txt", "Line 20 .* ends inside a character"),
        (b"{\\rtf1\\ansi Ashford\\\n}", "a.txt", "RTF"),
        (b"%PDF-1.7", "a", "PDF"),
        (b"PK\x03\x04", "a.DOCX", "Word"),
        (b"name\nAshford", "a.xlsx", "does not open"),
        (b'{"a": "b"}\n{"a": }\n', "a.jsonl", "Line 2 .* JSON"),
        (b'{"a": "b"}', "a.json", "no list"),
        (b'["a", "\\ud83d"]', "a.json", "half of a character"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_cause(content, filename, cause):
    with pytest.raises(CharlmError, match=cause):
        read(content, filename)


def test_the_limit_counts_unpacked_and_summed(tmp_path, monkeypatch):
    monkeypatch.setattr("charlm.data.reading.MAX_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("sheet.xml", " " * 1001)
    (tmp_path / "a.txt").write_text("a" * 600)
    for data in (tmp_path / "a.xlsx", [tmp_path / "a.txt"] * 2, ["a" * 600] * 2):
        with pytest.raises(CharlmError, match="larger than the limit"):
            load_corpus(data)


def test_a_folder_several_files_and_a_list(tmp_path):
    (folder := tmp_path / "towns" / "more").mkdir(parents=True)
    files = [folder.parent / "a.txt", folder / "b.json"]
    files[0].write_text("\n".join(TOWNS[:5]), encoding="utf-8")
    files[1].write_text(json.dumps(TOWNS[5:]))
    for name in (".DS_Store", "map.png", "table.bin"):
        (folder / name).write_bytes(bytes(range(256)))
    for data in (folder.parent, files, list(map(str, files)), TOWNS, FRAME["borough"]):
        assert load_corpus(data).items == TOWNS
    assert "'map.png', 'table.bin'" in load_corpus(folder.parent).notes[1]
    (folder / "book.txt").write_text("It was a long way to the sea, and nobody knew the road that led there.\n" * 20)
    with pytest.raises(ChoiceNeeded, match=r"book\.txt like running text"):
        load_corpus(folder.parent)


def test_paragraphs_from_training_to_samples(tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for file, verses in zip(files, (VERSES[:6], VERSES[6:]), strict=True):
        file.write_text("\n\n".join(verses), encoding="utf-8")
    run = charlm.train("bigram", files, kind="paragraphs", steps=2)
    assert sorted(run.seen_in(VERSES)) == ["test"] * 2 + ["train"] * 9 + ["val"]
    assert run.sample(1, prompt="cold\nrain", max_tokens=1)[0].startswith("cold\nrain")
    held_out = [verse for verse, split in zip(VERSES, run.seen_in(VERSES), strict=True) if split == "test"]
    assert run.score("\n\n".join(held_out)).loss == pytest.approx(run.evaluate("test")[0], abs=1e-5)
    assert "--data ./a.txt --data ./b.txt --kind=paragraphs" in reproduce.command(run)


def test_the_command_takes_several_files_and_the_header_switch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = rows("{town},Upper {town}").splitlines()
    for name, half in (("a.csv", lines[:6]), ("b.csv", lines[6:])):
        (tmp_path / name).write_text("\n".join(half), encoding="utf-8")
    options = "--data ./a.csv --data ./b.csv --kind=items --column=1 --encoding=utf-8 --no-header"
    assert CliRunner().invoke(app, f"train bigram {options} --set steps=2").exit_code == 0
    assert charlm.open_run("latest").corpus().items == TOWNS
    assert options in reproduce.command(charlm.open_run("latest"))
