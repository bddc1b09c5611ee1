import csv
import html
import io
import json
import math
import random
import re

import pytest
from typer.testing import CliRunner

import charlm
from charlm import cli
from pages.sample import listing
from pages.sample.listing import Sample
from tests.pages.driving import component, control, figure, open_page, texts
from viz.export import array

TABS = ("generate", "steps", "score", "pair")


def sides(app):
    [body] = [element.proto.body for element in app.get("html") if 'class="samples' in element.proto.body]
    return body.split("<section>")[1:]


def plain(markup):
    return html.unescape(re.sub("<[^>]*>", "", re.sub("<i>.*?</i>", "", markup)))


def items(side):
    return [(plain(text), mark) for text, mark in re.findall("<span>(.*?)</span><small>(.*?)</small>", side)]


def passages(side):
    return [plain(text) for text in re.findall("<p>(.*?)</p>", side, re.DOTALL)]


def stats(side):
    return dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", side))


@pytest.fixture
def prose(tiny, tmp_path):
    words = ["<b>", "$x$", "=1+1", "мир", "你好", "to", "be", "&amp;", "\n"]
    file = tmp_path / "prose.txt"
    file.write_text(" ".join(random.Random(0).choices(words, [9] * 8 + [1], k=3000)), encoding="utf-8")
    return lambda preset="mlp", **changes: tiny(preset, str(file), kind="text", **changes)


@pytest.mark.parametrize("name", ["names-bigram", "names-wavenet", "names-gated", "shakespeare-transformer"])
def test_every_tab_opens_on_every_family(name):
    for tab in TABS:
        app = open_page("sample", run=name, tab=tab, max_tokens=12)
        assert not texts(app, "message")
        assert sides(app) if tab in ("generate", "pair") else app.get("bidi_component")


def test_the_page_the_cli_and_the_api_agree():
    run = charlm.open_run("names-transformer")
    options = {"prompt": "a", "temperature": 0.83, "top_k": 12, "top_p": 0.93, "seed": 5, "step": run.snapshots[-2]}
    expected = run.sample(30, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    printed = json.loads(CliRunner().invoke(cli.app, ["sample", run.name, "-n30", "--json", *flags]).stdout)
    [side] = sides(open_page("sample", run=run.name, n=30, **options))
    assert [text for text, _ in items(side)] == [each["text"] for each in printed["samples"]] == expected

    where = {item: name for name, split in run.dataset().splits.items() for item in split.part.text.split()}
    marks = [where.get(text, "new") for text in expected]
    assert [mark for _, mark in items(side)] == marks
    assert stats(side)[f"new, {marks.count('new')} of 30"] == f"{marks.count('new') / 30:.0%}"


def test_again_moves_to_the_next_seed():
    app = open_page("sample", run="names-bigram", n=5, seed=8)
    app.button(key="again").click().run()
    assert [text for text, _ in items(sides(app)[0])] == charlm.open_run("names-bigram").sample(5, seed=9)


def test_running_text_stays_text_and_marks_what_the_model_copied(prose):
    run, prompt = prose(tokenizer="bpe", block_size=8), "<b> $x$  &amp;"
    [side] = sides(open_page("sample", run=run.id, prompt=prompt, n=1, max_tokens=30))
    [text] = run.sample(1, prompt, 30, seed=0)
    assert passages(side) == [text]
    copied, written, train = (
        plain(re.search("<mark>(.*)</mark>", side, re.DOTALL)[1]),
        text[len(prompt) :],
        run.dataset().train_text,
    )
    assert copied in train
    assert not any(written[i : i + len(copied) + 1] in train for i in range(len(written) - len(copied)))
    for tab in TABS[1:]:
        assert not texts(open_page("sample", run=run.id, tab=tab, max_tokens=5), "message")
    title = figure(open_page("sample", run=run.id, tab="score", text="<b> $x$ to"), "loss")["layout"]["title"]["text"]
    assert "&lt;b&gt;" in title and "$" not in title


def test_without_its_corpus_a_run_still_samples_and_says_what_is_unknown(prose, monkeypatch):
    run = prose()
    monkeypatch.setattr(charlm.Run, "corpus", lambda _: None)
    app = open_page("sample", run=run.id, max_tokens=9)
    assert passages(sides(app)[0]) == run.sample(2, max_tokens=9, seed=0)
    assert "not on this computer" in texts(app, "note")[0]


def test_two_runs_side_by_side_share_the_seed_and_show_bits_per_character(prose):
    pair = [prose(), prose("gpt", tokenizer="bpe")]
    app = open_page("sample", tab="pair", run=pair[0].id, other=pair[1].id, seed=4, max_tokens=9)
    for run, side in zip(pair, sides(app), strict=True):
        assert passages(side) == run.sample(1, max_tokens=9, seed=4)
        split = run.dataset().splits["val"]
        bits = run.val_loss * split.targets / split.characters / math.log(2)
        assert stats(side)["bits per character"] == f"{bits:.3f}"


def test_two_steps_of_one_run_side_by_side():
    run = charlm.open_run("names-bigram")
    left, right = sides(open_page("sample", tab="pair", run=run.name, other_step=0, n=6))
    assert [text for text, _ in items(left)] == run.sample(6, seed=0)
    assert [text for text, _ in items(right)] == run.sample(6, seed=0, step=0)


def test_drawing_by_hand_spells_the_first_sample_and_can_be_undone():
    run = charlm.open_run("names-transformer")
    [name] = run.sample(1, "k", temperature=0.7, top_k=9, seed=3)
    app = open_page("sample", tab="steps", run=run.name, prompt="k", temperature=0.7, top_k=9, seed=3)
    for _ in name:
        app.button(key="draw").click().run()
    assert "".join(component(app, "tokens-so-far")["pieces"]) == f".{name}."
    assert texts(app, "text")[0].startswith("Complete")
    app.button(key="undo").click().run()
    app.selectbox(key="choice").select(run.encode("q")[0]).run()
    assert "".join(component(app, "tokens-so-far")["pieces"]) == f".{name}q"
    app.text_input(key="url-prompt").input("z").run()
    assert component(app, "tokens-so-far")["pieces"] == [".", "z"]


def test_the_bars_are_the_models_probabilities_before_and_after():
    run = charlm.open_run("names-wavenet")
    app = open_page("sample", tab="steps", run=run.name, prompt="e", drawn="m", temperature=0.5, top_k=3)
    before, after, _ = figure(app, "temperature")["data"]
    p, ids = run.trace("em")["logits"][0, -1].softmax(0).sort(descending=True)
    assert before["customdata"] == ids.tolist()
    assert array(before["y"]) == pytest.approx(p.numpy(), abs=1e-5)
    assert array(after["y"]) == pytest.approx([*(p[:3] ** 2 / (p[:3] ** 2).sum()).tolist(), *[0] * 24], abs=1e-5)


def test_the_loss_chain_follows_the_chosen_token():
    run = charlm.open_run("names-wavenet")
    app = open_page("sample", tab="score", run=run.name, text="emxa", token=2)
    rows = [run.trace("emxa"[:i])["logits"][0, -1] for i in range(5)]
    losses = [-row.log_softmax(0)[id].item() for row, id in zip(rows, [*run.encode("emxa"), 0], strict=True)]
    chain = figure(app, "loss")
    traces = {trace.get("name"): trace for trace in chain["data"]}
    shown = run.encode("".join(chain["layout"]["yaxis"]["ticktext"]).replace(".", ""))
    assert run.encode("x")[0] in shown
    assert array(traces["logit"]["x"])[0] == pytest.approx(rows[2].max().item(), abs=1e-4)
    assert traces["-ln p"]["x"] + traces["-ln p"]["y"] == pytest.approx([math.exp(-losses[2]), losses[2]], abs=1e-4)
    assert array(traces["loss"]["y"]) == pytest.approx(losses, abs=1e-4)
    assert f"{sum(losses) / 5:.3f}" in texts(app, "stats")[0]
    assert f"loss {losses[2]:.2f}" in component(app, "tokens-scored")["tooltips"][2]


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"tab": "steps", "drawn": "a . b"}, "drawn"),
        ({"temperature": "nan"}, "temperature"),
        ({"top_k": -1}, "top_k"),
        ({"top_p": 0}, "top_p"),
    ],
)
def test_bad_input_is_named(params, words):
    assert words in texts(open_page("sample", run="names-bigram", **params), "note")[0]


def test_downloads_hold_the_samples_and_no_formula():
    group = ("=run", 5, [Sample("=", "SUM(A1)", "new"), Sample("", 'a,"b"', "val"), Sample("", "-x\ny", copied=(0, 2))])
    assert list(csv.reader(io.StringIO(listing.as_csv([group]).decode("utf-8-sig"))))[1:] == [
        ["'=run", "5", "1", "'=SUM(A1)", "new", ""],
        ["'=run", "5", "2", 'a,"b"', "val", ""],
        ["'=run", "5", "3", "'-x\ny", "", "'-x"],
    ]
    assert listing.as_text([("a", 0, group[2][:2])], items=True) == '=SUM(A1)\na,"b"\n'


def test_another_run_beside_it_opens_on_its_own_result():
    app = open_page("sample", tab="pair", run="names-bigram", other="names-bigram", other_step=0, n=1)
    control(app, "other").set_value("names-wavenet").run()
    assert control(app, "other_step").value == charlm.open_run("names-wavenet").result_step


def test_a_cut_or_empty_item_is_neither_new_nor_seen():
    [side] = sides(open_page("sample", run="names-bigram", n=30, max_tokens=4, step=0))
    *_, drawn = charlm.open_run("names-bigram").stream(30, max_tokens=4, seed=0, step=0)
    complete = [sample.text for sample in drawn if sample.text and not sample.cut]
    assert 0 < len(complete) < 30 and [text for text, mark in items(side) if mark] == complete
    assert any(label.endswith(f" of {len(complete)}") for label in stats(side))


def test_by_hand_the_first_token_spells_the_rest_of_a_prompt_that_ends_inside_one(tiny):
    run = tiny("mlp", tokenizer="bpe")
    app = open_page("sample", tab="steps", run=run.id, prompt="ma")
    assert "inside a token" in texts(app, "note")[0]
    offered = app.selectbox(key="choice").options
    assert len(offered) > 1 and {token[0] for token in offered} in ({"m"}, {"a"})
    assert "".join(component(app.button(key="draw").click().run(), "tokens-so-far")["pieces"]).startswith(".ma")
