"""The shared controls and the chart's frames, on a page of their own."""

import json

from starlette.requests import Request
from streamlit.testing.v1 import AppTest

from tests.pages import driving
from tests.pages.driving import component, texts
from viz.ui import chart, routes


def script():
    import streamlit as st

    from viz import theme
    from viz.ui import chart, controls, page

    page.lay_out()
    layers = controls.select("Layers", "layers", [4, 2])
    layer = controls.slider("Layer", "layer", 0, layers - 1, 0)
    rate = controls.number("Rate", "rate", 1e-4, 1.0, 0.1)
    st.session_state["values"] = layer, rate, controls.toggle("Mask", "mask"), controls.multiselect("Of", "of", "abc")
    chart.scrub(lambda x: theme.figure([{"y": [x, layer]}]), [10, 20, 30], "x", "x")


def opened(**params):
    return driving.opened(AppTest.from_function(script, default_timeout=30), "page", params)


def frame(token, index):
    return routes.film(Request({"type": "http", "path_params": {"token": token, "index": index}}))


def test_a_link_sets_every_kind_of_control():
    app = opened(layer="3", rate="0.033", mask="true", of="c,a")
    assert app.session_state["values"] == (3, 0.033, True, ["c", "a"])
    assert not texts(app, "note")


def test_each_bad_value_in_a_link_falls_back_with_a_note():
    app = opened(layer="4", rate="nan", mask="<b>", of="z,b")
    assert app.session_state["values"] == (0, 0.1, False, ["b"])
    assert len(texts(app, "note")) == 4


def test_a_value_that_another_control_rules_out_goes_quietly():
    app = opened(layer="3")
    app.selectbox(key="url-layers").set_value(2).run()
    assert app.session_state["values"][0] == driving.control(app, "layer").value == 0
    assert not texts(app, "note")


def test_frames_are_drawn_on_request_and_never_outlive_another_controls_change():
    app = opened(layer="1")
    old = component(app, "chart-x")["options"]["slider"]["token"]
    assert json.loads(frame(old, 2).body)["data"][0]["y"] == [30, 1]
    new = component(app.slider(key="url-layer").set_value(2).run(), "chart-x")["options"]["slider"]["token"]
    assert new != old
    assert json.loads(frame(new, 2).body)["data"][0]["y"] == [30, 2]
    assert frame(new, 3).status_code == frame("unknown", 0).status_code == 204


def test_only_so_many_frames_are_fetched_ahead_as_fit_the_budget(monkeypatch):
    assert component(opened(), "chart-x")["options"]["slider"]["ahead"] > 100
    monkeypatch.setattr(chart, "FRAME_BUDGET", 100)
    assert component(opened(), "chart-x")["options"]["slider"]["ahead"] == 5
