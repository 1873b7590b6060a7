"""One pass over a command's metrics: it reports steps as they come, and at the end says which lines should count.

Steps are reported from the first kind of line that has the metric. Only the whole output shows whether that was the
right kind. If it was not, the output is read once more by a reader that is told the right one.
"""

from contextlib import suppress

from hptune.objectives.reading.series import Ambiguous, Choice, Mention, Sample, Series, choose
from hptune.objectives.reporter import Reporter, StopTrial, TrialError
from hptune.storage.form import EITHER, ERROR, FILE, JSON, ONE_UNIT, OUTPUT, Form, same_unit
from hptune.storage.trial import Metrics
from hptune.values import encodable

MAX_NAMES = 200
MAX_KINDS = 500  # of line, beyond which they are not told apart
MAX_ORIGIN = 500  # characters


class Missing(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


class Unreadable(Exception):
    """No trial could be read as the experiment stands. The message has the cause and the fix."""


class Reader:
    def __init__(self, reporter: Reporter, kinds: dict[str, str] | None = None) -> None:
        """`kinds` gives the kind of line that counts for each name."""
        self.reporter, self.job, self._form, self._kinds = reporter, reporter.job, reporter.task.form, kinds
        self._metric, self._position = self.job.metric, 0
        self._series: dict[tuple[str, str, str], Series] = {}
        self._leads: dict[str, Series] = {}  # by name, the series whose values are being reported
        self._names = set(self.job.needs)  # that may be recorded
        self._plain: set[str] = set()  # needed names whose values are not numbers
        self._waiting: dict[str, Metrics] = {}  # by channel, other names' values since the last step
        self._needed: Metrics = {}  # likewise the needed names', from any channel
        self.bare: tuple[float, str] | None = None  # a number that is the whole last line, and that line

    def add(self, channel: str, metrics: Metrics, mentions: list[Mention], line: str, is_step: bool = True) -> None:
        """A line or a row: the values of other names, and the mentions of the needed ones."""
        self._position += 1
        if not self._names.issuperset(metrics):
            self._names.update(list(metrics)[: max(0, MAX_NAMES - len(self._names))])
            metrics = {name: value for name, value in metrics.items() if name in self._names}
        counted, has_metric = {}, False
        for name, label, value, unit, start in mentions:
            series = self._series.get((name, channel, label)) or self._open(name, channel, label)
            if isinstance(value, str):
                series.add_gap(value, Sample(line, start, self._position))
                continue
            series.add(value, unit, Sample(line, start, self._position))
            if name == self._metric:
                series.metrics, has_metric = metrics, True
            if series is (self._leads.get(name) or self._appoint(series)):
                counted[name] = value
        if len(self.job.needs) > 1:
            self._plain.update(filter(metrics.__contains__, self.job.needs))
        if self._metric in counted and is_step:
            return self._step(channel, metrics | counted, line)
        self._needed |= counted if is_step else metrics | counted
        if not has_metric:
            self._waiting.setdefault(channel, {}).update(metrics)

    def _open(self, name: str, channel: str, label: str) -> Series:
        key = name, channel, label if len(self._series) < MAX_KINDS else "..."
        return self._series.setdefault(key, Series(*key))

    def _appoint(self, series: Series) -> Series | None:
        if self._kinds is not None and self._kinds.get(series.name) != series.kind:
            return None
        if self._kinds is None and self._was_passed_over(series):
            return None
        return self._leads.setdefault(series.name, series)

    def _was_passed_over(self, series: Series) -> bool:
        return series.name == self._metric and bool(self._form and self._form.passes_over(series.channel, series.kind))

    def _between_steps(self, channel: str) -> Metrics:
        """Steps in text are joined by their stream's text and JSON, and steps in JSON by JSON alone."""
        others = self._waiting.pop(channel, {}) | self._waiting.pop(JSON + channel, {}) | self._needed
        self._needed = {}
        return others

    def _step(self, channel: str, metrics: Metrics, line: str) -> None:
        if (self._needed or self._waiting) and (others := self._between_steps(channel)):
            if self._metric == "seconds":  # for which every report is a step
                metrics = others | metrics
            else:
                self.reporter.report(others)
        try:
            self.reporter.report(metrics, line[:MAX_ORIGIN])
        except StopTrial:
            if self.reporter.error or self._is_sure():
                raise
            self.reporter.stopped, self.reporter.rule = False, None

    def _is_known(self, channel: str) -> bool:
        return bool(self._form and self._form.channel == channel)

    def _is_sure(self) -> bool:
        """Whether the steps so far are the metric's, as the trials before had it. Only then may they stop a trial."""
        lead = self._leads[self._metric]
        with suppress(Ambiguous, Unreadable, TrialError):
            choice = self._choose(self._metric)
            if self._form and self._is_known(lead.channel) and choice and choice.steps is lead:
                return not self._form.clash(self._form_of({self._metric: choice}))
        return False

    def choices(self) -> dict[str, Choice]:
        """At the end. Raises Missing, Ambiguous, Unreadable or TrialError where a needed name has no clear value."""
        if not self._series and self.reporter.has_steps:  # it may have gone on from a checkpoint of its last step
            return {}
        found = {name: self._choose(name) for name in self.job.needs}
        for name in self.job.needs:
            if not (found[name] or name in self._plain or self._needs_no_line(name)):
                raise Missing(name)
        return {name: choice for name, choice in found.items() if choice}

    def _needs_no_line(self, name: str) -> bool:
        """The wall time and a bare number have no name, and go before what is on standard error."""
        return name == "seconds" or (name == self._metric and self.bare is not None)

    def _choose(self, name: str) -> Choice | None:
        named = [series for series in self._series.values() if series.name == name]
        if self._needs_no_line(name):
            named = [series for series in named if not series.channel.endswith(ERROR)]
        if all(self._was_passed_over(series) for series in named if series.values):
            _refuse_gaps([] if self._needs_no_line(name) else named, None)
            return None
        choice = choose([series for series in named if series.values], self.job.goal, name == self._metric)
        _refuse_gaps(named, choice)
        (unit, line), *others = choice.steps.units.items()
        for other, other_line in others:
            if not same_unit(unit, other):
                raise Unreadable(f"'{name}' changes its unit:\n  {line[:200]}\n  {other_line[:200]}\n{ONE_UNIT}")
        return choice

    def followed(self, choices: dict[str, Choice]) -> bool:
        """Whether what has been reported is what should count."""
        return self._leads == {name: choice.steps for name, choice in choices.items()}

    def finish(self, choices: dict[str, Choice]) -> None:
        """Report what is no step, and the form."""
        choice, self.reporter.form = choices.get(self._metric), self._form_of(choices)
        others, origin = self._between_steps(self.reporter.form.channel), choice and choice.steps.last.line
        if choice and (closing := choice.closing):
            self.reporter.result(others)
            others, origin = closing.metrics | {self._metric: closing.values[-1]}, closing.last.line
        elif not choice and self.bare and self._metric != "seconds":
            others[self._metric], origin = self.bare
        self.reporter.result(others, origin[:MAX_ORIGIN] if origin else None)

    def passed_over(self, choice: Choice | None) -> list[Series]:
        named = [series for series in self._series.values() if series.name == self._metric and series.values]
        return [series for series in named if series not in (choice or ())]

    def _form_of(self, choices: dict[str, Choice]) -> Form:
        choice, units = choices.get(self._metric), {name: next(iter(c.steps.units)) for name, c in choices.items()}
        plain = FILE if "file" in self.job.metrics else EITHER if self.job.metrics else OUTPUT
        kinds = [encodable(series.kind) for series in self.passed_over(choice)]
        return Form(choice.steps.channel if choice else plain, kinds, units)


def _refuse_gaps(named: list[Series], choice: Choice | None) -> None:
    """An earlier step must not count in place of a value that cannot be read."""
    counted = (choice.closing or choice.steps) if choice else None
    for series in named:
        if not series.gap or (counted and series.rank < counted.rank):
            continue
        is_last = not counted or series.gap.position > counted.last.position
        if series.garbled and (not choice or series is choice.steps or is_last):
            fix = "Print plain numbers, such as 1200.5"
            raise TrialError(f"the value of '{series.name}' is not a clear number. {fix}: {series.garbled[:200]}")
        if is_last and (series.void or series is counted):
            raise TrialError(f"the last line with '{series.name}' has no number for it: {series.gap.line[:200]}")
