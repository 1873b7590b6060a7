"""One pass over all that a command gives: it reports steps as they come, and at the end says which series counts.

Steps are reported from the series that is expected to count. Only the end shows whether that was right. If it was not,
everything is read once more by a reader that is told the right one.
"""

import re
from contextlib import suppress

from hptune.objectives.reading.labels import AGAIN, splits_in
from hptune.objectives.reading.series import Ambiguous, Choice, Mention, Sample, Series, choose
from hptune.objectives.reporter import Reporter, StopTrial, TrialError
from hptune.storage.form import BARE, EITHER, FILE, JSON, ONE_UNIT, OUTPUT, TRACKERS, Form, same_unit
from hptune.storage.trial import Metrics
from hptune.values import encodable

MAX_NAMES = 200
MAX_KINDS = 500  # of line, beyond which they are not told apart
MAX_ORIGIN = 500  # characters
_RESPELT = re.compile(r"[\d.]++(?:/\d|f[-+]?\d)")  # as in 158/200 and 2.5f-5


class Missing(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


class Unreadable(Exception):
    """No trial could be read as the experiment stands. The message has the cause and the fix."""


class Reader:
    def __init__(self, reporter: Reporter, kinds: dict[str, str] | None = None) -> None:
        """`kinds` gives the series that counts for each name."""
        self.reporter, self.job, self._form, self._kinds = reporter, reporter.job, reporter.task.form, kinds
        self._metric, self._position, self._picks = self.job.metric, 0, self.job.metrics.get("pick", {})
        self._series: dict[tuple[str, str, str], Series] = {}  # by name, channel and label
        self._by_mention: dict[tuple[str, str, str], Series] = {}
        self._leads: dict[str, Series] = {}  # by name, the series whose values are being reported
        self._names = set(self.job.needs)  # that may be recorded
        self._plain: set[str] = set()  # needed names whose values are not numbers
        self._waiting: dict[str, Metrics] = {}  # by channel, other names' values since the last step
        self._needed: Metrics = {}  # likewise the needed names', from any channel
        self._echoed: set[str] | None = None  # the names that have come ahead of the first step, and not since
        self.bare: tuple[float, str] | None = None  # a number that is the whole last line, and that line
        self.has_other_results = False  # whether any other name has had a value that may be a result

    def add(
        self, channel: str, metrics: Metrics, mentions: list[Mention], counters: object, line: str, is_step: bool = True
    ) -> None:
        """A line or a row: the values of other names, the mentions of the needed ones, and what counts its step."""
        self._position += 1
        if not self._names.issuperset(metrics):
            self._names.update(list(metrics)[: max(0, MAX_NAMES - len(self._names))])
            metrics = {name: value for name, value in metrics.items() if name in self._names}
        counted, has_metric = {}, False
        for name, label, value, unit, start in mentions:
            series = self._by_mention.get((name, channel, label)) or self._open(name, channel, label)
            if isinstance(value, str):
                series.add_gap(value, Sample(line, start, self._position))
                continue
            if counters and counters == series.counters and series.label != "*":
                if value == series.values[-1]:
                    continue
                series = self._open(name, channel, f"{label} {AGAIN}".lstrip(" "))  # so it is another quantity
            series.add(value, unit, Sample(line, start, self._position))
            series.counters = counters
            if name == self._metric:
                series.metrics, has_metric = metrics, True
            if series is self._leads.get(name) or (series.is_wanted and self._appoint(series)):
                counted[name] = value
        if len(self.job.needs) > 1:
            self._plain.update(filter(metrics.__contains__, self.job.needs))
        if self._metric in counted and is_step:
            return self._step(channel, metrics | counted, line)
        self._needed |= counted if is_step or not counted else metrics | counted
        if not has_metric and (is_step or "file" in self.job.metrics):
            self._waiting.setdefault(channel, {}).update(metrics)

    def note_others(self, metrics: Metrics) -> None:
        """Values under names that are not needed. Settings and whole numbers are taken to be no results."""
        if not self.has_other_results:
            given = [*self.reporter.task.params.values(), *self.job.args.values()]
            self.has_other_results = any(type(value) is float and value not in given for value in metrics.values())

    def _open(self, name: str, channel: str, label: str) -> Series:
        """The trial's own values are no part of a label, since they differ from trial to trial."""
        if known := self._by_mention.get(mention := (name, channel, label)):
            return known
        texts = [value.lower() for value in self.reporter.task.params.values() if isinstance(value, str)]
        own = {word for text in texts for word in re.findall(r"\w+", text) if not splits_in(word)}
        label, pick = " ".join(word for word in label.split(" ") if word not in own), self._picks.get(name)
        if pick == f"{channel}: *" or len(self._series) >= MAX_KINDS:
            label = "*"
        series = self._series.setdefault((name, channel, label), Series(name, channel, label))
        if pick:
            series.is_wanted = pick == series.pick
        elif name == "seconds":  # which is the wall time, whatever a library logs under that name
            series.is_wanted = channel.endswith((OUTPUT, EITHER)) or "file" in self.job.metrics
        if len(self._by_mention) < 10 * MAX_KINDS:
            self._by_mention[mention] = series
        return series

    def _appoint(self, series: Series) -> bool:
        """Whether it leads from now on. Until a trial has shown where the metric is, a tracker takes over."""
        name, form, lead = (
            series.name,
            self._form if series.name == self._metric else None,
            self._leads.get(series.name),
        )
        if self._kinds is not None:
            is_expected = self._kinds.get(name) == series.kind
        elif form:
            is_expected = not lead and form.reads(series.channel) and not form.passes_over(series.channel, series.kind)
        elif (
            lead
            and name == self._metric
            and len(series.values) == 1
            and series.channel in TRACKERS
            and series.distance < lead.distance
        ):
            self.reporter.forget_attempt()
            is_expected, self._echoed = True, None
        else:
            is_expected = not lead
        if is_expected:
            self._leads[name] = series
        return is_expected

    def _between_steps(self, channel: str) -> Metrics:
        """Steps in text are joined by their stream's text and JSON, and any other by their own channel alone."""
        others = self._waiting.pop(channel, {}) | self._waiting.pop(JSON + channel, {}) | self._needed
        self._needed = {}
        self._echoed = {*others} - {*self.job.needs} if self._echoed is None else self._echoed - others.keys()
        return others

    def _step(self, channel: str, metrics: Metrics, line: str) -> None:
        if (self._needed or self._waiting or self._echoed is None) and (others := self._between_steps(channel)):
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

    def _is_sure(self) -> bool:
        """Whether the steps so far are the metric's, as the trials before had it. Only then may they stop a trial."""
        lead = self._leads[self._metric]
        with suppress(Ambiguous, Unreadable, TrialError):
            # The other channels may be some way ahead of this one, or behind it.
            choice = self._choose(
                self._metric, [each for each in self._named(lead.name) if each.channel == lead.channel]
            )
            if self._form and choice and choice.steps is lead:
                return not self._form.clash(self._form_of({self._metric: choice}))
        return False

    def _named(self, name: str) -> list[Series]:
        return [series for series in self._series.values() if series.name == name and series.is_wanted]

    def has_values(self) -> bool:
        return any(series.values for series in self._named(self._metric))

    def choices(self) -> dict[str, Choice]:
        """At the end. Raises Missing, Ambiguous, Unreadable or TrialError where a needed name has no clear value."""
        if not self._series and self.reporter.has_steps:  # it may have gone on from a checkpoint of its last step
            self.bare = None
            return {}
        found = {name: self._choose(name, self._named(name)) for name in self.job.needs}
        for name in self.job.needs:
            if not (found[name] or name in self._plain or name == "seconds" or self._is_bare(name)):
                raise Missing(name)
        return {name: choice for name, choice in found.items() if choice}

    def _is_bare(self, name: str) -> bool:
        """A bare number counts only where the name appears nowhere, and nothing else could be meant."""
        if name != self._metric or not self.bare or self._named(name) or self._picks.get(name, BARE) != BARE:
            return False
        return self._form.reads(BARE) if self._form else name in self._picks or not self.has_other_results

    def _choose(self, name: str, named: list[Series]) -> Choice | None:
        found, form = [series for series in named if series.values], self._form if name == self._metric else None
        if not found or (form and form.is_agreed and all(form.passes_over(each.channel, each.kind) for each in found)):
            _refuse_gaps([] if name == "seconds" else named, None)
            return None
        kept = [series for series in found if form and form.reads(series.channel)]
        choice = choose(found, self.job.goal, kept, kept if form and not form.is_agreed else found)
        stream = choice.steps.channel.removeprefix(JSON)
        _refuse_gaps([series for series in named if series.channel in (choice.steps.channel, JSON + stream)], choice)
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
        reporter, choice = self.reporter, choices.get(self._metric)
        is_bare = not choice and self.bare and self._metric != "seconds"
        if choice or is_bare or self._metric == "seconds":
            reporter.form = self._form_of(choices)
        others = self._between_steps(choice.steps.channel if choice else self._plain_channel())
        origin = choice.steps.last.line if choice and not reporter.has_steps else None
        if choice and len(choice.steps.values) > 1:
            reporter.left_out = (self._echoed or set()) - choice.steps.metrics.keys()
        if choice and (closing := choice.closing):
            reporter.result(others)
            others, origin = closing.metrics | {self._metric: closing.values[-1]}, closing.last.line
        elif is_bare and self.bare:
            others[self._metric], origin = self.bare
        reporter.result(others, origin[:MAX_ORIGIN] if origin else None)

    def _plain_channel(self) -> str:
        keys = self.job.metrics.keys()
        return FILE if "file" in keys else EITHER if keys & {"lines", "pattern"} else OUTPUT

    def passed_over(self, choice: Choice | None) -> list[Series]:
        return [series for series in self._named(self._metric) if series.values and series not in (choice or ())]

    def _form_of(self, choices: dict[str, Choice]) -> Form:
        choice, samples = choices.get(self._metric), [each.steps.last for each in choices.values()]
        channel = self._plain_channel() if self._metric == "seconds" else choice.steps.channel if choice else BARE
        return Form(
            channel,
            [encodable(series.kind) for series in self.passed_over(choice)],
            {name: next(iter(each.steps.units)) for name, each in choices.items()},
            is_agreed=True,
            is_respelt=any(sample.start and _RESPELT.match(sample.line, sample.start) for sample in samples),
        )


def _refuse_gaps(named: list[Series], choice: Choice | None) -> None:
    """An earlier step must not count in place of a value that cannot be read."""
    counted = (choice.closing or choice.steps) if choice else None
    for series in named:
        if not series.gap:
            continue
        is_last = not counted or series.gap.position > counted.last.position
        if series.garbled and (not choice or series is choice.steps or is_last):
            fix = "Print plain numbers, such as 1200.5"
            raise TrialError(f"the value of '{series.name}' is not a clear number. {fix}: {series.garbled[:200]}")
        if is_last and (series.void or series is counted):
            raise TrialError(f"the last line with '{series.name}' has no number for it: {series.gap.line[:200]}")
