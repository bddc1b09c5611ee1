import copy
import json

import numpy as np
import plotly.graph_objects as go
import pytest
import torch

from viz import theme

ARRAYS = [
    np.array([0, 127]),
    np.array([0, 128]),
    np.array([-129, 0]),
    np.array([0, 2**40]),
    np.array([]),
    np.array([[1.5, np.nan], [np.inf, 2]], np.float32).T,
    np.array(["a", "</script>"]),
    torch.arange(3.0),
    [1.0, float("nan"), np.float32(2)],
]


@pytest.mark.filterwarnings("ignore:__array__")  # plotly's own way with a tensor
@pytest.mark.parametrize("z", ARRAYS)
def test_a_figure_is_written_as_plotly_writes_it(z):
    trace = {"type": "heatmap", "z": z, "hovertemplate": None}
    layout = {"title": "a", "xaxis": {"title": "b", "range": np.array([0.0, 1])}}
    ours, theirs = json.loads(theme.figure([trace], **layout).to_json()), json.loads(go.Figure(trace, layout).to_json())
    assert ours["data"] == theirs["data"]
    assert all(ours["layout"][key] == theirs["layout"][key] for key in layout)


def test_in_a_notebook_it_is_a_whole_checked_figure():
    figure = theme.figure([{"type": "bar", "y": [1, 2]}], title="before")
    assert copy.deepcopy(figure).data[0].y == (1, 2)
    figure.update_layout(title="after", template_layout_font_size=9)
    assert json.loads(figure.to_json())["layout"]["title"] == {"text": "after"}
    assert theme.TEMPLATE["layout"]["font"]["size"] == 16
    with pytest.raises(ValueError, match="colour"):
        theme.figure([{"type": "bar", "colour": 1}]).show()
