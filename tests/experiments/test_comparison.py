import random

from charlm.experiments import comparison
from charlm.runs import store
from charlm.runs.record import update_record


def test_the_frontier_is_what_nothing_dominates():
    draw = random.Random(0)
    points = list({(draw.randint(1, 30), draw.randint(1, 30)) for _ in range(80)})
    best = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    assert [points[i] for i in comparison.frontier(*zip(*points, strict=True))] == sorted(best)


def test_only_settings_that_differ_where_they_apply_are_listed(tiny):
    runs = [tiny("mlp", n_hidden=8), tiny("mlp", n_hidden=16, seed=1)]
    assert comparison.differences(runs) == {"n_hidden": [8, 16], "seed": [0, 1]}
    with_bigram = comparison.differences([*runs, store.open_run("names-bigram")])
    assert with_bigram["n_hidden"] == [8, 16, None]
    assert "n_embd" not in with_bigram


def test_two_files_of_one_name_are_not_alike(tiny, tmp_path):
    file, runs = tmp_path / "mine.txt", []
    for text in ("abc ", "xyz "):
        file.write_text(text * 300, encoding="utf-8")
        runs.append(tiny("bigram", file, kind="text"))
    first, second = comparison.groups(runs)
    assert first.name != second.name and (first.runs, second.runs) == ([runs[0]], [runs[1]])
    assert comparison.held_out_loss(runs[0]) is None  # running text has no test split


def test_a_rate_changed_by_hand_is_listed(tiny):
    plain, changed = tiny("bigram"), tiny("bigram")
    update_record(changed.folder, rate_changes=((3, 0.01),))
    assert comparison.differences([plain, changed]) == {"lr": ["0.3", "0.3, 0.01 from step 3"]}
    assert comparison.differences([changed]) == {"lr": ["0.3, 0.01 from step 3"]}
