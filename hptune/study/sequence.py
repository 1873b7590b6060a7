"""The order in which trials start, and in which the plan hears of them."""

from collections import deque
from itertools import count

from hptune.storage.log import Log
from hptune.storage.trial import Running, Trial
from hptune.study.scheduler import Plan


class Sequence:
    """Unfinished trials go first. With a `lag`, trial n is planned from those up to n - lag, whatever has ended."""

    def __init__(self, plan: Plan, log: Log, lag: int) -> None:
        self._plan, self._log, self._lag = plan, log, lag
        self.again = deque(log.unfinished())
        self._numbers = (n for n in count() if n not in log.trials and n not in log.running)
        self._number = next(self._numbers)
        self._unobserved = deque(trial.number for trial in log.begun()) if lag else deque[int]()
        for trial in () if lag else log.finished():
            plan.observe(trial)

    def next(self, elapsed: float, idle: bool) -> Running | None:
        """`idle` says that no trial is running."""
        if self.again:
            self._observe_up_to(self.again[0].number - self._lag)
            return self.again.popleft()
        if not self._observe_up_to(self._number - self._lag):
            return None
        if not (trial := self._propose(elapsed)) and self._unobserved and idle:
            self._observe_up_to(self._number)  # the last results may call for repeats, or change the leader
            trial = self._propose(elapsed)
        if trial:
            self._unobserved.extend([trial.number] if self._lag else ())
            self._number = next(self._numbers)
        return trial

    def finished(self, trial: Trial) -> None:
        if not self._lag:
            self._plan.observe(trial)

    def _propose(self, elapsed: float) -> Running | None:
        return None if self._plan.ending(elapsed) else self._plan.propose(self._number, elapsed)

    def _observe_up_to(self, number: int) -> bool:
        while self._unobserved and self._unobserved[0] <= number:
            if self._unobserved[0] not in self._log.trials:
                return False
            self._plan.observe(self._log.trials[self._unobserved.popleft()])
        return True
