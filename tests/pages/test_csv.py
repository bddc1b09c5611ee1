"""The CSV of each chart holds the data that is shown, and nothing of how it is drawn."""

import csv
import io
import json
import math
import re

import numpy as np
import plotly.graph_objects as go
import pytest

import charlm
from tests.pages.driving import open_page
from tests.views import CHARTS, page_and_params
from viz.export import figure_csv

NUMBERS = ("x", "y", "value", "from", "to", "parameters")


def saved(link):
    """The rows that "Numbers as CSV" gives, and the figure."""
    name, params = page_and_params(link)
    mounted = (json.loads(element.proto.bytes) for element in open_page(name, **params).get("bidi_component"))
    (figure,) = (data["figure"] for data in mounted if "figure" in data)
    return list(csv.DictReader(io.StringIO(figure_csv(figure).decode("utf-8-sig")))), figure


def series(rows, name, **columns):
    return [row for row in rows if row["series"] == name and all(row[k] == str(v) for k, v in columns.items())]


def numbers(rows, column="value"):
    return np.array([float(row[column] or "nan") for row in rows])


def within(part, whole):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and within(part[key], whole[key]) for key in part)
    if isinstance(part, list):
        return len(part) == len(whole) and all(map(within, part, whole))
    return part == whole


@pytest.mark.parametrize("link", CHARTS)
def test_numbers_are_numbers_and_cells_have_whole_places(link):
    rows, figure = saved(link)
    checked = json.loads(go.Figure(figure["data"], figure["layout"] | {"template": {}}).to_json())
    assert within(checked["data"], figure["data"])  # the app sends figures unchecked: plotly would change nothing
    assert within(checked["layout"] | {"template": {}}, figure["layout"])
    assert rows
    for column in rows[0].keys() & NUMBERS:
        assert not np.isnan(numbers(rows, column)).all()
    for row in rows:
        assert not re.match(r"series \d|$", row.get("series", "named"))
        assert not any(re.match(r"'[-+]\.?\d", cell) for cell in row.values())
        if row.get("value") and row.get("y"):
            assert float(row["x"]).is_integer() and float(row["y"]).is_integer()
    for number, trace in enumerate(figure["data"]):  # words are placed where they look good
        assert trace.get("mode") != "text" or trace.get("meta") == "decoration", (number, trace.get("name"))


def test_every_head_that_is_shown_is_saved_with_its_tokens():
    run = charlm.open_run("names-transformer")
    rows, _ = saved("/attention?run=names-transformer&text=emma")
    trace = run.trace("emma")
    for layer, head in np.ndindex(run.settings.n_layer, run.settings.n_head):
        cells = series(rows, "all heads", layer=layer, head=head)
        wei = trace[f"blocks.{layer}.attn.wei"][0, head].ravel()
        np.testing.assert_allclose(np.nan_to_num(numbers(cells)), wei, atol=1e-6)
        places = [(int(cell["y"]), int(cell["x"]), cell["y_label"] + cell["x_label"]) for cell in cells]
        assert places == [(i, j, ".emma"[i] + ".emma"[j]) for i, j in np.ndindex(5, 5)]
    predicted, best = series(rows, "prediction"), trace["logits"][0].softmax(-1).max(-1)
    assert [(row["y_label"], row["token"]) for row in predicted] == [
        (token, run.tokenizer.labels[id]) for token, id in zip(".emma", best.indices, strict=True)
    ]
    np.testing.assert_allclose(numbers(predicted), best.values, atol=1e-6)


@pytest.mark.parametrize(
    ("link", "name", "token", "probability"),
    [
        ("/shapes?tab=tree&text=emm", "probability", "x_label", "y"),
        ("/shapes?tab=convolution&text=emm", "likeliest next", "token", "value"),
        ("/sample?tab=steps&prompt=emm", "the model's probabilities", "x_label", "y"),
        ("/sample?tab=score&text=emma&token=3", "probability", "y_label", "x"),
    ],
)
def test_probabilities_come_with_their_tokens(link, name, token, probability):
    run = charlm.open_run("names-wavenet")
    expected = dict(zip(run.tokenizer.labels, run.trace("emm")["logits"][0, -1].softmax(-1).tolist(), strict=True))
    row = series(saved(f"{link}&run=names-wavenet")[0], name)[-1 if "convolution" in link else 0]
    assert float(row[probability]) == pytest.approx(expected[row[token]], rel=1e-3)


def test_a_batch_has_its_rows_ids_and_ignored_targets():
    rows, _ = saved("/data?tab=examples&cut=batch&start=emma&B=2&block_size=6")
    first = series(rows, "y", y=0)
    assert [row["value"] for row in first] == ["5", "13", "13", "1", "0", "-1"]
    assert [row["token"] for row in first] == [*"emma.", ""]


def test_logits_and_head_sizes_are_saved_in_place_of_their_positions():
    rows, _ = saved("/softmax?logits=-1 -inf 0&scale=2")
    assert numbers(series(rows, "logit × scale"), "y").tolist() == [-2, -math.inf, 0]
    assert numbers(series(rows, "probability"), "x").tolist() == [-1, -math.inf, 0]
    assert numbers(series(rows, "probability"), "y") == pytest.approx([1 / (1 + math.e**2), 0, 1 / (1 + math.e**-2)])
    variances = series(saved("/softmax?tab=head-size")[0], "variance without scaling")
    assert numbers(variances, "y") == pytest.approx(numbers(variances, "x"), rel=0.2)


def test_diagrams_are_saved_as_what_they_stand_for():
    layers, _ = saved("/shapes")
    assert numbers(layers, "parameters").sum() == 22_397
    assert (layers[3]["output_shape"], layers[3]["product"]) == ("(5, 4, 68)", "(5, 4, 20) @ (20, 68)")
    node = series(saved("/shapes?tab=tree&run=names-wavenet&text=emma")[0], "tanh2", y=1, y_label="emma")
    np.testing.assert_allclose(numbers(node), charlm.open_run("names-wavenet").trace("emma")["tanh2"][0, 1], atol=1e-6)


def test_histograms_hold_shares_and_true_bins():
    bins = series(saved("/health")[0], "layer 1")
    assert (numbers(bins, "from")[0], numbers(bins, "to")[-1]) == (-1, 1)
    assert numbers(bins, "y").sum() == pytest.approx(1)
    assert numbers(series(saved("/health?tab=gradients")[0], "layer 1: weights"), "y").sum() == pytest.approx(
        1, abs=0.02
    )
