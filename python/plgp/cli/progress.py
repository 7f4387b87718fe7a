"""Shows how a fit is going: a bar on a terminal, and a line now and then in a log."""

import math
import sys

from ..estimators.learners import Learner
from ..estimators.training import choose_algorithm, generation_limit
from ..evolution.run import Progress
from .console import say


class ProgressDisplay:
    """Follows one fit. Pass `update` as its callback."""

    def __init__(self, learner: Learner) -> None:
        self.classifies = learner._classifies
        algorithm, self.seconds = choose_algorithm(learner.algorithm), learner.time_limit
        self.generations = generation_limit(algorithm, learner.generations, self.seconds)
        self.latest: Progress | None = None
        self.next_line = 0.0
        self.bar = None
        if sys.stderr is not None and sys.stderr.isatty():
            from tqdm import tqdm  # slow to import

            share = "{percentage:3.0f}%|{bar}| " if self.generations or self.seconds else ""
            layout = share + "{elapsed} {desc}"
            self.bar = tqdm(total=1, bar_format=layout, leave=False, miniters=0, dynamic_ncols=True)

    def update(self, progress: Progress) -> None:
        """Take note of a generation."""
        self.latest = progress
        if self.bar is not None:
            done = max(
                progress.generation / (self.generations or math.inf),
                progress.seconds / (self.seconds or math.inf),
            )
            self.bar.set_description_str(self._describe(progress), refresh=False)
            self.bar.n = min(done, 1)
            self.bar.update(0)
        elif progress.seconds >= self.next_line:
            self._log(progress)
            self.next_line = progress.seconds + min(max(progress.seconds / 2, 1), 60)
            self.latest = None

    def close(self) -> None:
        """Leave one line about the last generation."""
        if self.bar is not None:
            self.bar.close()
        if self.latest is not None:
            self._log(self.latest)

    def _log(self, progress: Progress) -> None:
        say(f"After {progress.seconds:.1f} s, {self._describe(progress)}")

    def _describe(self, progress: Progress) -> str:
        rows, loss = "validation", progress.validation
        if math.isnan(loss):
            rows, loss = "training", progress.fitness
        score = f"accuracy {1 - loss:.4f}" if self.classifies else f"loss {loss:.4g}"
        return f"generation {progress.generation:,}: size {progress.best.size:,}, {rows} {score}"
