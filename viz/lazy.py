"""A plotly figure that goes to the browser unchecked: checking and copying cost more than all the rest of a rerun."""

import base64
import copy
from typing import Any, Self

import numpy as np
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

BINARY = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # what plotly.js reads


class LazyFigure(go.Figure):
    """`to_json` writes the plain dicts. Any other use first makes a real, checked figure of them."""

    @classmethod
    def of(cls, traces: list[dict[str, Any]], layout: dict[str, Any], **extras: Any) -> Self:
        """The `extras` join the layout, and are never checked."""
        figure = cls.__new__(cls)
        figure._plain = traces, layout, extras
        return figure

    def __getattr__(self, name: str) -> Any:
        if "_plain" not in vars(self):
            raise AttributeError(name)
        traces, layout, extras = self.__dict__.pop("_plain")
        super().__init__(traces, layout | {"template": {}})
        self._layout.update(copy.deepcopy(extras))
        return getattr(self, name)

    def to_json(self, *args: Any, **options: Any) -> str:
        if args or options or "_plain" not in vars(self):
            return super().to_json(*args, **options)
        traces, layout, extras = vars(self)["_plain"]
        return to_json_plotly({"data": _written(traces), "layout": _written(layout | extras)})


def _written(node: Any, key: str = "") -> Any:
    """As plotly would: arrays in binary, a title as a dict, and nothing for None."""
    if isinstance(node, dict):
        return {name: _written(value, name) for name, value in node.items() if value is not None}
    if isinstance(node, list | tuple):
        return [_written(item) for item in node] if node and isinstance(node[0], dict) else node
    if isinstance(node, str):
        return {"text": node} if key == "title" else node
    return _binary(np.asarray(node)) if key != "range" and getattr(node, "shape", None) else node


def _binary(array: np.ndarray) -> Any:
    if array.dtype == np.int64 and array.size:
        array = array.astype(np.min_scalar_type(min(array.min(), -1 - array.max())))  # the smallest with a sign
    if array.dtype.str[1:] not in BINARY or not array.size:
        return array.tolist()
    shape = {"shape": str(array.shape)[1:-1]} if array.ndim > 1 else {}
    return {"dtype": array.dtype.str[1:], "bdata": base64.b64encode(array.tobytes()).decode()} | shape
