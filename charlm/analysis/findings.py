"""From a run's measurements to one short sentence each. The limits are rules of thumb, and are all named here."""

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from charlm.analysis.health import Activations, Gradient

MOST_SATURATED = 0.4
MOST_DEAD = 0.1
LEAST_STD = 0.05
MOST_GRADIENT_RATIO = 10  # between the first layer and the last
UPDATE_RATIOS = (1e-4, 1e-1)
MOST_FIRST_LOSS_EXCESS = 0.3  # nats above ln(vocabulary)
MOST_GAP = 0.15


class Finding(NamedTuple):
    sentence: str
    healthy: bool


def of_diverged(finding: Finding) -> Finding:
    """No step of a run that diverged is fine, not even one from before it did."""
    return Finding(f"The run diverged. {finding.sentence}", False)


def is_saturated(layers: Sequence[Activations]) -> bool:
    return any(layer.kind == "tanh" and layer.flat > MOST_SATURATED for layer in layers)


def of_activations(layers: Sequence[Activations]) -> Finding:
    numbered = list(enumerate(layers, start=1))
    n, worst = max(numbered, key=lambda pair: pair[1].flat * (pair[1].kind == "tanh"))
    saturated = f"Layer {n}: {worst.flat:.0%} saturated"
    if is_saturated(layers):
        return Finding(
            f"{saturated}. Those units are stuck near ±1, so the gradient has to go through the others.", False
        )
    n, deadest = max(numbered, key=lambda pair: pair[1].dead / pair[1].units)
    dead = f"Layer {n}: {deadest.dead:,} of {deadest.units:,} units dead"
    if deadest.dead > MOST_DEAD * deadest.units:
        return Finding(f"{dead}. They respond to none of {deadest.examples:,} examples, and so cannot learn.", False)
    n, faintest = min(numbered, key=lambda pair: pair[1].std)
    if faintest.std < LEAST_STD:
        return Finding(f"Layer {n}: std {faintest.std:.2g}. The signal has almost faded away.", False)
    if worst.kind == "tanh":
        return Finding(f"{saturated}, the most of any layer. Most units still respond to their inputs.", True)
    return Finding(
        f"{dead}, the most of any layer." if deadest.dead else "No unit is dead: each fires on some example.", True
    )


def of_gradients(layers: Sequence[Gradient], zeroed: bool = False, saturated: bool = False) -> Finding:
    """`zeroed` says that these are first weights, of which some matrices are 0 on purpose.

    Saturated units hold a gradient back, so where it explodes in spite of them, the sentence says how.
    """
    first, last = layers[0].std, layers[-1].std
    if silent := [n for n, layer in enumerate(layers, start=1) if not layer.std]:
        why = "a later matrix starts at 0, and has to learn first" if zeroed else "the later layers pass none back"
        return Finding(f"No gradient reaches layer {silent[-1]}: {why}.", zeroed)
    if len(layers) == 1:
        return Finding(f"The gradient reaches the one hidden layer with a std of {first:.1e}.", True)
    ratio = max(first / last, last / first)
    times = f"{ratio:.1e}" if ratio >= 1e6 else f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"
    sentence = (
        f"From layer {len(layers)} back to layer 1 the gradient {'grows' if first > last else 'shrinks'} {times} times"
    )
    if ratio <= MOST_GRADIENT_RATIO:
        return Finding(f"{sentence}: every layer gets its share.", True)
    if saturated and first > last:
        return Finding(f"{sentence}: it explodes through the units that are not saturated.", False)
    return Finding(f"{sentence}: it {'explodes' if first > last else 'vanishes'}.", False)


def of_updates(updates: Mapping[int, Mapping[str, float]]) -> Finding:
    """Judged on each matrix's median after the first twentieth: the first updates are large, and the last small."""
    later = [ratios for step, ratios in updates.items() if step >= max(updates) // 20]
    usual = {name: median(ratios[name] for ratios in later) for name in later[0]}
    slowest, fastest = min(usual, key=usual.__getitem__), max(usual, key=usual.__getitem__)
    if usual[fastest] > UPDATE_RATIOS[1]:
        return Finding(f"A typical step changes {fastest} by {percent(usual[fastest])}: too much to settle.", False)
    if usual[slowest] < UPDATE_RATIOS[0]:
        return Finding(f"A typical step changes {slowest} by only {percent(usual[slowest])}: it barely learns.", False)
    if slowest == fastest:
        return Finding(f"A typical step changes {fastest} by {percent(usual[fastest])}.", True)
    span = f"{percent(usual[slowest])} ({slowest}) to {percent(usual[fastest])} ({fastest})"
    return Finding(f"A typical step changes a matrix by {span}.", True)


def of_first_loss(first: float, vocab_size: int) -> Finding:
    excess, even = first - math.log(vocab_size), f"that of a uniform guess, ln {vocab_size:,}"
    if excess > MOST_FIRST_LOSS_EXCESS:
        return Finding(f"The first loss is {excess:.3g} above {even}: the model starts confidently wrong.", False)
    if excess < -MOST_FIRST_LOSS_EXCESS:
        return Finding(f"The first loss is {-excess:.2f} below {even}: the model has a head start.", True)
    return Finding(f"The first loss is {abs(excess):.3f} from {even}: the model starts by guessing evenly.", True)


def of_gap(train: float, val: float, bigram: float) -> Finding:
    if min(train, val) > bigram + MOST_GAP:
        return Finding(
            f"It ends {val - bigram:.2g} worse than counting pairs, and fits its training text badly too.", False
        )
    gap = f"Validation loss is {round(abs(val - train), 3):.4g} {'above' if val >= train else 'below'} training loss"
    if val - train > MOST_GAP:
        return Finding(f"{gap}: the model overfits, doing better on text that it has seen.", False)
    return Finding(f"{gap}: the model has memorised little.", True)


def percent(ratio: float) -> str:
    """Two significant digits, and never an exponent."""
    digits = max(0, 1 - math.floor(math.log10(100 * ratio))) if ratio > 0 else 0
    return f"{ratio:.{min(digits, 8)}%}"
