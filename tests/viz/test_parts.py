import csv
import json

import numpy as np
import pytest

from viz import export, parts, theme


def table(content):
    return list(csv.reader(content.decode("utf-8-sig").splitlines()))


def test_repeated_letters_digits_and_markup_keep_their_places():
    axis = parts.token_axis(["l", "l", "1", " ", "\n", "<b>", "$x$"])
    assert axis["tickvals"].tolist() == list(range(7))
    assert axis["ticktext"] == ["l", "l", "1", "␣", "↵", "&lt;b&gt;", "&#36;x&#36;"]


def test_masked_cells_differ_from_zero():
    cells, stripes = parts.heatmap([[0.0, -np.inf, -np.inf], [0.0, 1.0, 0.5]], masked=[[0, 0, 0], [0, 0, 1]])
    assert cells["text"].tolist() == [["0.00", "", ""], ["0.00", "1.00", ""]]
    assert stripes["x"].reshape(2, 5)[:, :2].tolist() == [[0.5, 2.5], [1.5, 2.5]]
    assert stripes["y"].reshape(2, 5)[:, 1:3].tolist() == [[-0.5, 0.5], [0.5, 1.5]]


@pytest.mark.parametrize(("scale", "ends"), [("probability", (0, 1)), ("signed", (-3, 3)), ("positive", (0, 3))])
def test_colour_scales_have_fixed_ends(scale, ends):
    colours = parts.colour_scale([0.2, -3, np.inf], scale)
    assert (colours["zmin"], colours["zmax"]) == ends


def test_next_token_bars_keep_an_unlikely_marked_token():
    figure = parts.next_token_bars([0.1, 0.6, 0.05, 0.25], "abcd", top=3, mark=2)
    assert figure.layout.xaxis.ticktext == ("b", "d", "c")
    assert figure.data[0].customdata == (1, 3, 2)
    assert figure.data[0].marker.color == (theme.BLUE, theme.BLUE, theme.ORANGE)


def test_panels_fill_the_figure_row_by_row():
    layout = parts.panels("abc", columns=(1, 3), gap=(0.2, 0.1))
    assert [layout[f"xaxis{n}"]["domain"] for n in ("", 2, 3)] == [[0, 0.2], [0.4, 1], [0, 0.2]]
    assert [layout[f"yaxis{n}"]["domain"] for n in ("", 2, 3)] == [[0.55, 1], [0.55, 1], [0, 0.45]]


def test_runs_on_one_chart_can_be_told_apart():
    ids = [f"run-{i}" for i in range(12)]
    lines = theme.run_lines(ids)
    assert len({(line["color"], line["dash"]) for line in lines}) == 12
    assert [line["color"] for line in lines] == [theme.run_colour(run_id) for run_id in ids]


def test_a_heatmaps_csv_has_every_cell_with_its_labels():
    figure = parts.token_heatmap([[1, -np.inf], [0.25, 0.75]], ["=", "<b>"], ["é", "$"], name="wei")
    assert table(export.figure_csv(json.loads(figure.to_json()))) == [
        ["series", "x", "y", "value", "x_label", "y_label"],
        ["wei", "0", "0", "1.0", "é", "'="],
        ["wei", "1", "0", "", "$", "'="],
        ["wei", "0", "1", "0.25", "é", "<b>"],
        ["wei", "1", "1", "0.75", "$", "<b>"],
    ]


def test_csv_disarms_formulas_but_not_numbers():
    rows = table(export.to_csv(["=h"], [["=1+1"], [" @x"], ["a=b"], [-2.5]]))
    assert rows == [["'=h"], ["'=1+1"], ["' @x"], ["a=b"], ["-2.5"]]


def test_users_text_cannot_end_the_animations_script():
    frame = theme.figure([{"y": [1], "name": "</script><i>"}]).to_json()
    assert "</script><i>" not in export.animation_html([frame], ["</script><i>"], "</script><i>")


def test_next_token_bars_scale_to_the_longest_and_carry_their_figures():
    figure = parts.next_token_bars([0.2, 0.05, 0.004], "abc")
    assert 0.2 < figure.layout.yaxis.range[1] < 0.25
    assert figure.data[0].text == ("0.20", "0.050", "0.004")


def test_a_long_axis_names_every_cell_and_users_numbers_stay_text():
    tokens = [f"-{i}" for i in range(100)]
    rows = table(export.figure_csv(json.loads(parts.token_heatmap([-np.arange(100)], ["a"], tokens).to_json())))
    assert [(float(row[3]), row[4]) for row in rows[1:]] == [(-i, f"'-{i}") for i in range(100)]


@pytest.mark.parametrize(
    "columns",
    [{"x": list(range(3000)), "y": [[0]] * 3000}, {"series": "long" * 250_000, "x": list(range(1000))}],
)
def test_a_small_figure_cannot_ask_for_a_huge_table(columns):
    with pytest.raises(ValueError, match="at most 5,000,000 cells"):
        export.figure_csv({"data": [], "layout": {"meta": {"traces": {}, "tables": [columns]}}})


def test_an_empty_array_of_any_shape_has_no_rows():
    empty = {"z": {"dtype": "f4", "bdata": "", "shape": "0, 1000000000"}}
    assert table(export.figure_csv({"data": [empty], "layout": {}})) == [[]]
