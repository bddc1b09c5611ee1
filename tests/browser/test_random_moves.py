"""A seeded monkey. The `page` fixture also fails it on any traceback, JavaScript error or request to another host.

For a longer run: `CHARLM_MONKEY_MOVES=40 CHARLM_MONKEY_SEED=7 pytest tests/browser/test_random_moves.py`.
"""

import os
import random
import shutil
import string
from pathlib import Path

import pytest

import charlm
from charlm.data import bpe
from charlm.runs import store
from charlm.talks.slides import PAGES
from tests.browser.moves import AVOIDED, checked, random_move

SEED = int(os.environ.get("CHARLM_MONKEY_SEED", "0"))
MOVES = int(os.environ.get("CHARLM_MONKEY_MOVES", "1"))  # on each page
STRETCH = 8  # moves from one starting point

SMALL = {"n_embd": 8, "block_size": 16}
RECIPES = [
    ("bigram", "names", {}),
    ("mlp", "names", {**SMALL, "tokenizer": "gpt2"}),
    ("wavenet", "python-docs", {**SMALL, "name": "$x$ & [y]"}),
    ("gated-wavenet", "sort", SMALL),
    ("gru", "names", SMALL),
    ("gpt-quick", "names", {**SMALL, "tokenizer": "bpe"}),
    ("lecture-gpt", "python-docs", SMALL),
    ("mlp", "names", {"optimizer": "sgd", "lr": 1e12, "norm": "none", "activation": "relu", "steps": 20}),  # diverges
]


@pytest.fixture(scope="module")
def runs(server):
    """Every family and tokenizer, in the server's workspace."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARLM_HOME", str(server.home))
        stand_in = bpe.Merger([(a + b).encode() for a in string.ascii_lowercase for b in "aeiou"])
        patch.setattr(bpe, "gpt2", lambda: stand_in)
        made = [charlm.train(*what, **{"device": "cpu", "steps": 4, "batch_size": 8, **how}) for *what, how in RECIPES]
    yield made
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARLM_HOME", str(server.home))
        store.delete(*made)


@pytest.fixture(scope="module")
def old_talk(server):
    """Its slides have no steps, which would train and play by themselves."""
    (server.home / "talks").mkdir(parents=True, exist_ok=True)
    stored = shutil.copy(Path(__file__).parents[1] / "talks/formats/1/talk.json", server.home / "talks" / "old.json")
    yield
    stored.unlink()


@pytest.mark.parametrize("name", [*PAGES, "talk"])
def test_every_move_keeps_the_rule(name, runs, old_talk, visit, fresh):
    rng = random.Random(f"{name} {SEED}")
    for done in range(0, MOVES, STRETCH):
        start = "talk=old&slide=1" if name == "talk" else rng.choice(["", f"run={rng.choice(runs).id}"])
        page = visit(f"/{name}?{start}")
        tabs = page.locator(".st-key-url-tab button").filter(has_not_text=AVOIDED).all()
        if tabs and (tab := rng.choice(tabs)) is not tabs[0]:
            tab.click()
            page.wait_for_url("**tab=*")
        for _ in range(min(STRETCH, MOVES - done)):
            checked(page, fresh, lambda page: random_move(page, rng))
