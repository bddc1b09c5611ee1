"""A short training of which there is no run yet, done just for the handout and outside the workspace."""

import os
from unittest.mock import patch

from charlm.runs.loop import execute
from charlm.runs.planning import Plan, create
from charlm.runs.run import Run

LONGEST = 25  # seconds


class StandIn:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.trained: dict[tuple[object, ...], Run] = {}

    def __call__(self, plan: Plan, seed: int) -> Run | None:
        """A user's code runs only in the workspace where it is trusted."""
        if plan.settings.family.code or plan.seconds() > LONGEST:
            return None
        if (key := (plan.settings, plan.dataset.corpus.hash, plan.parent, seed)) not in self.trained:
            with patch.dict(os.environ, CHARLM_HOME=self.folder):
                execute(run := create(plan, seed))
            self.trained[key] = run
        return self.trained[key]
