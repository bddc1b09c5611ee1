"""Health: whether signals and gradients get through every layer, and whether every matrix learns."""

import math

import plotly.graph_objects as go

from charlm.analysis import findings, health
from charlm.errors import CharlmError
from charlm.training.schedule import learning_rate
from pages.health import live
from pages.health.choice import choose, is_live, judged
from viz import health as figures
from viz.ui import page, probes, runs
from viz.ui.chart import chart

ACTIVATIONS = rf"""
$$\tanh'(x) = 1 - \tanh^2(x)$$

Orange marks a unit that passes almost no gradient: a tanh beyond ±{health.SATURATED} (saturated), a ReLU at 0, or any
other kind within {health.NEAR_ZERO} std of 0. A unit that is orange on every example is dead, and is drawn as a solid
stripe. The histograms of a ReLU leave out its zeros. The lower pictures show only some of the examples and units, but
the numbers count them all.
"""
BATCH = """
Everything is measured on one fixed batch of training text. As in training, BatchNorm uses that batch's statistics, but
dropout is off.
"""


def activations_tab() -> None:
    page.hint(
        "Go to step 0 and break the model with too large weights. Then repair it with BatchNorm.",
        run="deep-tanh",
        step=0,
    )
    run, shown = choose(hidden_units=True)
    probes.explain_batch(run)

    def draw(step: int) -> go.Figure:
        layers = probes.activations(run, step)
        return figures.activations({n: layers[n - 1] for n in shown}, judged(run, findings.of_activations(layers)))

    runs.step_chart(run, probes.or_overflow(draw), "activations")
    page.explain(ACTIVATIONS + BATCH, health.measure, model=run.settings)


def gradients_tab() -> None:
    page.hint(
        "With too large weights, the gradient grows at each layer on its way back.", run="deep-tanh-broken", step=0
    )
    run, shown = choose(hidden_units=True)
    run.dataset()  # says so if the corpus is missing

    def draw(step: int) -> go.Figure:
        layers = probes.gradients(run, step)
        zeroed = step == 0 and (run.settings.init == "zero-out" or run.settings.output_scale == 0)
        saturated = findings.is_saturated(probes.activations(run, step))
        finding = findings.of_gradients([at_activations for at_activations, _ in layers], zeroed, saturated)
        return figures.gradients({n: layers[n - 1] for n in shown}, judged(run, finding))

    runs.step_chart(run, probes.or_overflow(draw), "gradients")
    page.explain(
        "Each row is a histogram of the gradient's absolute values, without the zeros. All are drawn equally tall."
        + BATCH,
        health.gradients,
        model=run.settings,
    )


def updates_tab() -> None:
    page.hint("Compare with the dashed line: a rule of thumb for SGD is a change of about 0.1% a step.")
    run, _ = choose(hidden_units=False)
    if not (ratios := run.history().updates):
        raise CharlmError(f"The run {run.name!r} has recorded no updates yet.")
    finding = judged(run, findings.of_updates(ratios))

    def draw(step: int) -> go.Figure:
        nearest = min(ratios, key=lambda recorded: abs(recorded - step))  # step 0 has no update
        rate = learning_rate(run.settings, nearest - 1, run.record.rate_changes) / run.settings.lr
        return figures.updates(ratios, nearest, rate, finding)

    runs.step_chart(run, draw, "updates")
    page.explain(
        r"""
        $$\text{ratio} = \mathrm{std}(W_\text{after} - W_\text{before}) \,/\, \mathrm{std}(W_\text{after})$$

        These are real steps, recorded while training. Near 0.1% suits long runs of plain SGD; the other optimizers set
        the size of their updates themselves, and take larger ones. A typical step is a median over the training.
        """
    )


def loss_tab() -> None:
    page.hint("Look at the left bars: a healthy model starts with the loss of a uniform guess.")
    run, _ = choose(hidden_units=False)
    history, record, size = run.history(), run.record, run.data.vocab_size
    if 0 not in history.val_loss:
        raise CharlmError(f"The run {run.name!r} has recorded no loss yet.")
    start = {f"ln {size:,}": math.log(size), "first loss": history.val_loss[0]}
    found, end, curve = [findings.of_first_loss(history.val_loss[0], size)], {}, figures.loss_curve(history.loss)
    if record.status == "diverged":
        found = [judged(run, findings.Finding(str(record.message), False))]
    elif record.train_loss is not None and record.val_loss is not None:
        end = {"training": record.train_loss, "validation": record.val_loss}
        gap = findings.of_gap(record.train_loss, record.val_loss, run.data.bigram_loss)
        found.append(findings.Finding(str(record.message), False) if record.learned_nothing else gap)
    else:
        page.note(f"The gap between training and validation is measured when a run ends. This one is {run.status}.")
    chart(figures.losses(curve, history.val_loss, start, end, found), "loss")
    page.explain(
        f"A uniform guess among {size:,} tokens has the loss ln {size:,}. The first loss and the validation curve are "
        f"measured on {history.val_targets:,} validation tokens. The last two bars measure the run's result, on at "
        "most 20,000 training tokens and on the whole validation split."
    )


page.header("Health", "A deep network learns only if activations and gradients get through every one of its layers.")
tab = page.tabs({"activations": "Activations", "gradients": "Gradients", "updates": "Updates", "loss": "Loss"})
tabs = {"activations": activations_tab, "gradients": gradients_tab, "updates": updates_tab, "loss": loss_tab}
(tabs | live.TABS if is_live() else tabs)[tab]()
