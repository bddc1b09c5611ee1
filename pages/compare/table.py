"""The table of runs: their results, and only the settings in which they differ."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import streamlit as st

from charlm.errors import CharlmError
from charlm.experiments import comparison
from charlm.runs import store
from charlm.runs.outcome import LONGEST_LOSS
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from viz.ui.runs import hears, run_label

ROW = 30  # pixels
Column = tuple[list[Any], str | None]  # values, and the format of a number


def run_table(runs: Sequence[Run], *, test: bool = False, manage: bool = False, **options: Any) -> Any:
    """Each corpus has loss columns of its own, so that no sorting ranks one corpus's losses against another's."""
    records = [run.record for run in runs]
    statuses = ["learned nothing" if run.record.learned_nothing else run.status for run in runs]
    columns: dict[str, Column] = {"run": ([run_label(run) for run in runs], None)}
    if manage or set(statuses) != {"finished"}:
        columns["status"] = statuses, None
    groups = comparison.groups(runs)
    if len(groups) > 1:
        corpus = {run: group.name for group in groups for run in group.runs}
        columns["data"] = [corpus[run] for run in runs], None
    if manage:
        sizes = [disk_bytes(run) / 1e6 for run in runs]
        columns["on disk"] = sizes, "%.2f MB"
    columns["parameters"] = [record.parameters for record in records], "localized"
    columns["time"] = [comparison.seconds(run) or None for run in runs], "%.1f s"
    for group in groups:
        for split in ("val", *["test"] * test, *["train"] * (not manage)):
            losses = {run: _loss(run, split, group) for run in group.runs}
            bits = "bits/sample" if hears(group.runs[0]) else "bits/char"
            name = f"{split} {bits if group.in_bits else 'loss'}" + f", {group.name}" * (len(groups) > 1)
            columns[name] = [losses.get(run) for run in runs], "%.3f"
            margins = {run: margin * group.factor(run) for run in group.runs if (margin := run.record.val_margin)}
            if split == "val" and margins:  # a small validation split
                columns[f"± {name}"] = [margins.get(run) for run in runs], "%.2f"
    for name, values in comparison.differences(runs).items():
        if any(isinstance(value, bool) for value in values):
            values = [None if value is None else str(value).lower() for value in values]
        columns[name] = values, None if any(isinstance(value, str) for value in values) else "%.10g"
    config = {name: st.column_config.NumberColumn(format=form) for name, (_, form) in columns.items() if form}
    config["run"] = st.column_config.TextColumn(pinned=True)
    table = {name: values for name, (values, _) in columns.items()}
    return st.dataframe(table, hide_index=True, column_config=config, placeholder="", row_height=ROW, **options)


def disk_bytes(run: Run) -> int:
    """A run at rest changes its size only together with its record."""
    record = run.record
    return store.disk_bytes(run) if record.status in ACTIVE else _disk_bytes(run, record.status, record.train_seconds)


@lru_cache(maxsize=4096)
def _disk_bytes(run: Run, *_version: object) -> int:
    return store.disk_bytes(run)


def _loss(run: Run, split: str, group: comparison.Group) -> float | None:
    try:
        loss = comparison.held_out_loss(run) if split == "test" else getattr(run.record, f"{split}_loss")
    except CharlmError:  # a damaged snapshot, which the pages that need it name
        return None
    return (
        None
        if loss is None or loss >= LONGEST_LOSS or run.record.status == "diverged"
        else loss * group.factor(run, split)
    )
