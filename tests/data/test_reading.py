import inspect
import unicodedata

import pytest

from charlm.data import reading
from charlm.data.corpus import ChoiceNeeded
from charlm.errors import CharlmError
from tests.corpora import read_corpus

ITEMS = ["Kansas City", "Zoë", "St. John", "NA", "null", "007", "=1+1", "O'Neil", "Liam", "Noah", "Ava", "Mia"]
LIST = "\n".join(ITEMS)
BOOK = "It was a café by the sea, and nobody who came there in the winter\never left before dark.\n\n" * 8


def table(header, row):
    return header + "".join(row.format(item=item, n=n) + "\n" for n, item in enumerate(ITEMS))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings_and_line_endings(encoding, ending):
    for text, kind in ((LIST, "items"), (BOOK, "text")):
        corpus = read_corpus(text.replace("\n", ending).encode(encoding), "a.txt")
        assert (corpus.kind, corpus.text) == (kind, text)


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("a.txt", unicodedata.normalize("NFD", LIST)),
        ("a.TXT", table("\n\n", "  {item}\xa0\t\n")),
        ("a.txt", table("id\tdog\n", "{n}\t{item}")),
        ("a.md", table("# Names\n\n", "- {item}")),
        ("a.csv", LIST),
        ("a.csv", table("name\n", "{item}")),
        ("a.csv", table("Name,,\n", '"{item}" ,,')),
        ("a.csv", table("All of my pets\n\nname\n", "{item}")),
        ("a.csv", table("```csv\nname\n", "{item}") + "```\n"),
        ("dogs.csv", table("Dog\n", "{item}")),
        ("a.csv", table("", "{item},{n}")),
        ("a.csv", table(",dog\n", "{n},{item}")),
        ("a.CSV", table("no;dog;weight\n", "{n};{item};1,5")),
        ("a.csv", table("sep=;\nno;dog\n", "{n};{item}")),
        ("a.csv", table("Dogs, by age;;\nExported:;2020;\n;;\nno;dog;born\n", "{n};{item};1 May 2020\n;;")),
        ("a.csv", table("Names\nno,dog\n", '{n}, "{item}"') + "no,dog\n"),
        ("a.csv", table("Animal,,Size,\nno,dog,kg,cm\n", "{n},{item},1,2")),
        ("a.tsv", table("no\tdog\n", "{n}\t{item}")),
    ],
)
def test_every_form_gives_the_clean_list(filename, text):
    assert read_corpus(text.encode(), filename).items == ITEMS


def test_quoted_cells_and_commas_in_a_single_column():
    text = table("id,dog\n", "{n},{item}") + '1,"Rex, ""the""\nking"\n'
    assert read_corpus(text.encode(), "a.csv").items[-1] == 'Rex, "the" king'
    assert read_corpus(f"name\n{LIST}\nWashington, D.C.".encode(), "a.csv").items[-1] == "Washington, D.C."


def test_a_header_that_looks_like_an_item_is_kept_with_a_note_until_it_is_named():
    content = table("Hund\n", "{item}").encode()
    corpus = read_corpus(content, "a.csv")
    assert corpus.items == ["Hund", *ITEMS]
    assert "'Hund'" in corpus.notes[0]
    assert read_corpus(content, "a.csv", column="hund").items == ITEMS


def test_several_columns_of_words_need_a_choice():
    content = table("owner,dog\n", "secret,{item}").encode()
    for column in (None, "cat"):
        with pytest.raises(ChoiceNeeded, match="--column") as error:
            read_corpus(content, "a.csv", column=column)
        assert (error.value.option, error.value.choices) == ("column", ("owner", "dog"))
    for column in ("dog", "DOG", "2"):
        corpus = read_corpus(content, "C:\\Users\\me\\a.csv", column=column)
        assert (corpus.items, corpus.column, corpus.name) == (ITEMS, "dog", "a.csv")
        assert "secret" not in repr(vars(corpus))


def test_lines_that_could_be_either_kind_need_a_choice():
    content = "".join(f"The night of the {n} living teapots\n" for n in range(20)).encode()
    with pytest.raises(ChoiceNeeded, match="--kind") as error:
        read_corpus(content, "a.txt")
    assert error.value.choices == ("items", "paragraphs", "text")
    assert len(read_corpus(content, "a.txt", kind="items").items) == 20
    assert read_corpus(content, "a.txt", kind="text").text == content.decode()


@pytest.mark.parametrize("text", [inspect.getsource(reading), "床前明月光，\n疑是地上霜。\n" * 20, "word " * 50])
def test_code_verse_and_one_long_line_are_running_text(text):
    corpus = read_corpus(text.encode(), "a.txt")
    assert (corpus.kind, corpus.text) == ("text", text)


def test_a_code_page_is_named_as_a_guess_and_can_be_chosen():
    russian = "Анна Мария Иван Сергей Ольга Дмитрий Елена Наталья Павел Юлия".replace(" ", "\n")
    corpus = read_corpus(russian.encode("cp1251"), "a.txt")
    assert (corpus.text, corpus.encoding) == (russian, "cp1251")
    assert "guess" in corpus.notes[0]
    assert read_corpus(f"{LIST}\nŁódź".encode("cp1250"), "a.txt", encoding="windows-1250").items[-1] == "Łódź"


def test_one_accent_at_the_end_of_a_long_western_file():
    assert read_corpus((LIST.replace("ë", "e") + "\n").encode() * 5000 + b"Jos\xe9", "a.txt").items[-1] == "José"


@pytest.mark.parametrize(
    ("content", "filename", "options", "cause"),
    [
        (b"", "a.txt", {}, "empty"),
        (b"\xef\xbb\xbf \r\n", "a.txt", {}, "empty"),
        (b",,\n,,\n", "a.csv", {}, "empty"),
        (bytes(range(256)) * 4, "a.txt", {}, "binary"),
        (("a" + "\u0301\u0316" * 500).encode(), "a.txt", {}, "accents"),
        (b"emma\n" * 50, "a.txt", {}, "too short: it has 1 of the 10"),
        (b"Only this one sentence.", "a.txt", {}, "too short"),
        (LIST.encode("cp1252"), "a.txt", {"encoding": "utf-8"}, "not valid utf-8"),
        (LIST.encode(), "a.txt", {"encoding": "hex"}, "not a known text encoding"),
        (LIST.encode(), "a.txt", {"kind": "poem"}, "--kind"),
        (table('id,dog\n1,"Rex\n', "{n},{item}").encode(), "a.csv", {}, "Line 2 .* quote"),
        (table("id,dog\n1,Rex, Jr.\n", "{n},{item}").encode(), "a.csv", {}, "Line 2 .* 3 cells"),
    ],
    ids=range(12),
)
def test_a_bad_file_gets_its_cause(content, filename, options, cause):
    with pytest.raises(CharlmError, match=cause):
        read_corpus(content, filename, **options)


def test_limits():
    with pytest.raises(CharlmError, match="50 MB"):
        read_corpus(b"a" * (50 * 2**20 + 1), "a.txt")
    chinese = "".join(map(chr, range(0x4E00, 0x4E00 + 20_001)))
    assert len(read_corpus(chinese[1:].encode(), "a.txt").text) == 20_000
    with pytest.raises(CharlmError, match="20,000"):
        read_corpus(chinese.encode(), "a.txt")


def test_a_table_without_rows_is_called_empty():
    with pytest.raises(CharlmError, match="a header, but no rows"):
        read_corpus(b"built,vessel,length\n", "boats.csv")
