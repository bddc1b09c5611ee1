"""A seeded monkey. The `page` fixture fails the test on any traceback, JavaScript error or request to another host."""

import os
import random
import re
import string

import pytest

import charlm
from charlm.data import bpe
from charlm.runs import store
from charlm.talks.slides import PAGES
from tests.browser.driving import settle

SEED = int(os.environ.get("CHARLM_MONKEY_SEED", "0"))
MOVES = int(os.environ.get("CHARLM_MONKEY_MOVES", "2"))  # on each tab

SMALL = {"n_embd": 8, "block_size": 16}
RECIPES = [
    ("bigram", "names", {}),
    ("mlp", "names", {**SMALL, "tokenizer": "gpt2"}),
    ("wavenet", "python-docs", {**SMALL, "name": "$x$ & [y]"}),
    ("gated-wavenet", "sort", SMALL),
    ("gpt", "names", {**SMALL, "tokenizer": "bpe"}),
    ("lecture-gpt", "python-docs", SMALL),
    ("mlp", "names", {"optimizer": "sgd", "lr": 1e12, "norm": "none", "activation": "relu", "steps": 20}),  # diverges
]
TEXTS = ["", " ", "emma", "aaaa 11", "<b>$x$", "ß😀", "the " * 80, "1, -2"]
# What downloads, trains for long, deletes or leaves the page has tests of its own.
AVOIDED = re.compile("download|tokenizer|train\\b|find lr|offline|present|talk|delete|copy", re.IGNORECASE)


@pytest.fixture
def runs(server, monkeypatch):
    """Every family and tokenizer, in the server's workspace."""
    monkeypatch.setenv("CHARLM_HOME", str(server.home))
    stand_in = bpe.Merger([(a + b).encode() for a in string.ascii_lowercase for b in "aeiou"])
    monkeypatch.setattr(bpe, "gpt2", lambda: stand_in)
    made = [charlm.train(*what, **{"device": "cpu", "steps": 4, "batch_size": 8, **how}) for *what, how in RECIPES]
    yield made
    store.delete(*made)


def press(page, target, rng):
    target.press(rng.choice(["Home", "End", "ArrowLeft", "ArrowRight"]))


def write(page, target, rng):
    target.fill(rng.choice(TEXTS))
    target.press("ControlOrMeta+Enter")


def choose(page, target, rng):
    target.press("ArrowDown")
    page.wait_for_timeout(200)  # no list opens if the focus has just scrolled the page
    if options := page.get_by_role("option").filter(has_not_text=AVOIDED).all():
        rng.choice(options).click()
    page.keyboard.press("Escape")


def click(page, target, rng):
    target.click()


def point(page, target, rng):
    box = target.bounding_box()
    page.mouse.click(box["x"] + box["width"] * rng.random(), box["y"] + box["height"] * rng.random())


TARGETS = {
    "input[type=range]": press,
    ".stTextInput input, .stTextArea textarea": write,
    ".stSelectbox input": choose,
    ".stButton button, .stButtonGroup button:not(.st-key-url-tab *), .stCheckbox label, .stExpander summary": click,
    ".plot, .tokens": point,
}


def move(page, rng):
    """Use one of the controls in sight."""
    found = [
        (action, target)
        for selector, action in TARGETS.items()
        for target in page.locator(".stMain")
        .locator(f":is({selector}):not(:disabled, .st-key-start *):visible")
        .filter(has_not_text=AVOIDED if action is click else None)
        .all()
    ]
    if found and not page.get_by_role("dialog").count():
        action, target = rng.choice(found)
        action(page, target, rng)
        page.wait_for_timeout(100)
        settle(page)
    page.keyboard.press("Escape")


def test_random_moves_meet_no_traceback(runs, visit):
    rng = random.Random(SEED)
    rng.shuffle(runs)
    views = set()
    for i, name in enumerate([*PAGES, "talk"]):
        page = visit(f"/{'' if name == 'train' else name}?run={runs[i % len(runs)].id}")
        tabs = page.locator(".st-key-url-tab button").filter(has_not_text=re.compile("^Tokens$"))  # that one downloads
        for tab in tabs.all() or [None]:
            if tab:
                tab.click()
                settle(page)
            for _ in range(MOVES):
                move(page, rng)
                assert not page.locator(".stException, .failure").count(), page.url
                views.add(page.url)
    assert len(views) > 2 * len(PAGES)  # the moves did change something
