"""What happened, and whether it passes."""

import traceback
from collections import Counter, defaultdict
from threading import Lock

from hedgerow_client import OverloadedError
from tests.serving import assert_same

OUTCOMES = RIGHT, SHED, CUT, WRONG, FAILED = "right", "shed", "cut", "wrong", "failed"
MOST_GROWTH = 0.03
_FAULTS_SHOWN = 5


class WrongAnswerError(Exception):
    pass


class CutError(Exception):
    """A call that nothing retries has lost its connection."""


def require_same(served, local):
    try:
        assert_same(served, local)
    except AssertionError as error:
        raise WrongAnswerError(str(error)) from error


class Ledger:
    def __init__(self, flood, kill):
        self._flood, self._kill, self._lock = flood, kill, Lock()
        self.counts, self.faults, self.memory = defaultdict(Counter), [], []

    def record(self, kind, action, *arguments):
        """Only a flood excuses a refusal for load, and only a kill excuses a cut."""
        flooded, killed = self._flood.watch(), self._kill.watch()
        outcome = RIGHT
        try:
            action(*arguments)
        except Exception as error:
            if isinstance(error, OverloadedError) and flooded():
                outcome = SHED
            elif isinstance(error, CutError) and killed():
                outcome = CUT
            else:
                outcome = WRONG if isinstance(error, WrongAnswerError) else FAILED
                if len(self.faults) < _FAULTS_SHOWN:
                    self.faults.append(f"{kind}: {traceback.format_exc(-3)}")
        with self._lock:
            self.counts[kind][outcome] += 1

    def growth(self):
        """From the middle third of the rounds to the last. The first fills caches and pools."""
        if not (third := len(self.memory) // 3):
            return 0.0  # A fault has ended the run early.
        return min(self.memory[-third:]) / min(self.memory[third:-third]) - 1

    def problems(self):
        yield from self.faults
        yield from (f"{kind}: never right" for kind, n in self.counts.items() if not n[RIGHT])
        if self.growth() > MOST_GROWTH:
            yield f"memory grew by {self.growth():.1%}, and the limit is {MOST_GROWTH:.0%}"

    def __str__(self):
        lines = [" " * 20 + "".join(f"{outcome:>8}" for outcome in OUTCOMES)]
        for kind, counts in sorted(self.counts.items()):
            lines.append(f"{kind:20}" + "".join(f"{counts[each]:8,}" for each in OUTCOMES))
        sizes = " ".join(f"{size / 2**20:.0f}" for size in self.memory)
        return "\n".join([*lines, "", f"Least MiB in each round: {sizes} ({self.growth():+.1%})"])
