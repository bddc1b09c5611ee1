import pytest

import charlm
from charlm.errors import CharlmError
from tests.pages.driving import open_page, texts


@pytest.mark.parametrize(
    ("run", "prompt", "stop"), [("names-wavenet", "an", "an"), ("shakespeare-transformer", "the ", "e ")]
)
def test_a_sample_ends_before_the_first_stop_that_it_writes(run, prompt, stop):
    options = {"n": 30, "prompt": prompt, "max_tokens": 40, "seed": 1}
    whole = charlm.open_run(run).sample(**options)
    expected = [prompt + text[len(prompt) :].partition(stop)[0] for text in whole]
    assert charlm.open_run(run).sample(**options, stop=stop) == expected != whole


def test_a_stop_saves_the_rest_of_the_work(cli):
    assert len(list(charlm.open_run("shakespeare-transformer").stream(max_tokens=5000, seed=0, stop=" "))) < 40
    whole, stopped = (cli(f"sample shakespeare-transformer --seed 0 --max-tokens 60 {how}") for how in ("", "--stop e"))
    assert stopped == whole.partition("e")[0] + "\n"


def test_only_new_gives_as_many_as_asked_for_and_none_of_the_data(cli):
    run, line = charlm.open_run("names-wavenet"), "sample names-wavenet -n 150 --temperature 0.7 --seed 3 --json"
    plain, new = ([each["text"] for each in cli(line + how)["samples"]] for how in ("", " --only-new"))
    known = set(run.corpus().items)
    first = list(dict.fromkeys(text for text in plain if text not in known))
    assert len(first) < 150 == len(set(new) - known) and new[: len(first)] == first
    assert "new, 40 of 40" in texts(open_page("sample", run=run.id, only_new="true"), "stats")[-1]


def test_only_new_says_why_it_cannot(cli):
    with pytest.raises(CharlmError, match="None of 2,000 samples was new"):
        charlm.open_run("names-wavenet").sample(5, "emm", temperature=0, only_new=True)
    assert "needs a list of items" in cli("sample shakespeare-transformer --only-new", code=2)
