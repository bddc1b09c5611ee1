"""The step in planning that runs a user's file: it is trusted, checked and measured."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from charlm.config import Settings
from charlm.data.dataset import Dataset
from charlm.errors import CharlmError
from charlm.families.own import Own
from charlm.own import trust
from charlm.own.code import Measured
from charlm.own.parsing import about_unused

TOKENS = 512  # behind the first loss


class NotRun(CharlmError):
    """A plan needs code to run, and the user has only chosen its file."""


class _Result(NamedTuple):
    measured: Measured
    remarks: list[str]


_known: WeakKeyDictionary[Dataset, dict[object, _Result]] = WeakKeyDictionary()


def examined(s: Settings, dataset: Dataset, run_code: bool) -> tuple[Settings, list[str]]:
    """The settings with what was measured, and the remarks. Without `run_code`, only an earlier result will do."""
    family = s.family
    if not isinstance(family, Own):
        return s, []
    code, known = family.code, _known.setdefault(dataset, {})
    key = code.version, s.block_size, *family.keywords.values()
    if run_code:
        trust.trust(code)
        known[key] = known.get(key) or _examine(family, dataset)
    if key not in known:
        raise NotRun(f"{code.name} is run and checked when you start it.")
    return s.model_copy(update={"code": code.model_copy(update={"measured": known[key].measured})}), known[key].remarks


def _examine(family: Own, dataset: Dataset) -> _Result:
    import torch

    from charlm.own.checks import examine

    ids, T = torch.from_numpy(dataset.splits["train"].ids), family.block_size
    starts = torch.linspace(0, len(ids) - T - 2, max(2, TOKENS // T), dtype=torch.float64).long()
    rows = ids[starts[:, None] + torch.arange(T + 1)].long()
    unused = list(filter(None, [about_unused(family.code)]))
    try:
        measured, remarks = examine(lambda seed: family.build(dataset.tokenizer.vocab_size, seed=seed), rows)
    except CharlmError as error:
        raise CharlmError(" ".join([str(error), *unused])) from error.__cause__
    return _Result(measured, [*unused, *remarks])
