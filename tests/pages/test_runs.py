"""The run picker, on a page of its own."""

import pytest
from streamlit.testing.v1 import AppTest

from charlm.runs import store
from tests.pages import driving
from tests.pages.driving import texts, view


def script():
    import streamlit as st

    from viz.ui import navigation, page, runs

    navigation.begin()
    page.lay_out()
    family = st.session_state.get("family")
    run = runs.pick_run(family and (lambda run: run.settings.model == family), "a transformer", "none")
    st.session_state["shown"] = run.name, runs.step_slider(run)


@pytest.fixture
def trained(tiny):
    return tiny("gpt", n_layer=1), tiny("mlp")


def opened(**params):
    return driving.opened(AppTest.from_function(script, default_timeout=30), "first", params)


def go(app, page, family=None):
    app.session_state["family"] = family
    return driving.arrive(app, f"/{page}", resume=True).session_state["shown"][0]


def test_latest_is_the_newest_run_that_the_page_can_show(trained):
    gpt, mlp = trained
    app = opened()
    assert app.session_state["shown"] == (mlp.name, mlp.result_step)
    assert mlp.id in view(app).params["run"]  # a copied address keeps showing it
    assert go(app.run(), "second", "transformer") == gpt.name
    assert not texts(app, "note")  # nobody chose the MLP


def test_a_chosen_run_follows_the_user_past_a_page_that_cannot_show_it(trained, tiny):
    gpt, mlp = trained
    tiny("bigram")
    app = opened(step="0")
    app.selectbox(key="url-run").set_value(mlp.id).run()
    assert app.session_state["shown"] == (mlp.name, mlp.result_step)
    assert go(app, "second", "transformer") == gpt.name
    assert texts(app, "note") == [
        f"{mlp.name} is not a transformer, which this view needs. Showing {gpt.name} instead."
    ]
    assert go(app, "third") == mlp.name


def test_a_link_survives_renaming_and_falls_back_after_deleting(trained):
    gpt, mlp = trained
    app = opened(run=gpt.name, step="0")
    renamed = store.rename(gpt, "other")
    assert app.run().session_state["shown"] == ("other", 0)
    store.delete(renamed)
    assert app.run().session_state["shown"][0] == mlp.name
    assert "no longer here" in texts(app, "note")[0]
    assert not texts(app.run(), "note")


def test_a_page_comes_back_as_it_was_left_until_another_run_is_chosen(trained):
    gpt, mlp = trained
    app = opened(run=gpt.id, step="0")
    go(app, "second"), go(app, "first")
    assert app.session_state["shown"] == (gpt.name, 0)
    go(app, "second")
    driving.control(app, "run").set_value(mlp.id).run()
    go(app, "first")
    assert app.session_state["shown"] == (mlp.name, mlp.result_step)
