from charlm.data.sources import load_corpus
from charlm.experiments import finder
from charlm.runs.foreground import resume
from charlm.runs.planning import plan
from tests.pages.driving import figure, open_page, texts, view

FORM = {"preset": "bigram", "steps": 10, "batch_size": 8}


def test_a_search_says_that_it_waits_then_offers_its_rate_and_goes_with_its_settings():
    search, trials = finder.design(
        plan("bigram", load_corpus("names"), {"steps": 10, "batch_size": 8}, "cpu"), 0
    ).create()
    waiting = figure(open_page("train", finder=search.id, **FORM), "finder")["layout"]
    assert "waiting to start" in waiting["title"]["text"] and "on its way" in waiting["annotations"][-1]["text"]
    for trial in trials:
        resume(trial)

    app = open_page("train", finder=search.id, lr=0.001, **FORM)
    offer = app.button(key="use-lr").label
    app.button(key="use-lr").click().run()
    assert offer == f"Use lr {view(app).params['lr']}" != "Use lr 0.001" and "finder" not in view(app).params

    for other in ({"preset": "mlp"}, {"steps": 20}, {"data": "reverse"}):
        app = open_page("train", finder=search.id, **FORM | other)
        assert "finder" not in view(app).params and figure(app, "loss")


def test_a_slide_whose_search_is_gone_says_so():
    assert "no longer here" in texts(open_page("train", finder="0123456789ab"), "note")[0]
