"""Which series counts in an attempt that follows an interrupted one. Of that, only one series' steps are left."""

import math
from array import array
from copy import copy

from hptune.objectives.reading.gathering import Gathering
from hptune.objectives.reading.series import Ambiguous, Choice, Series, choose
from hptune.objectives.reporter import Reporter
from hptune.storage.form import Form


class StartOver(Exception):
    """The earlier steps may be of another series than the one that counts, so the trial must run from its start."""

    def __init__(self, form: Form | None) -> None:
        self.form = form


def choose_joined(gathered: Gathering, reporter: Reporter, lead: Series | None) -> tuple[Choice | None, bool]:
    """The choice, and whether it has the earlier attempts' steps too. `lead` goes on from those steps."""
    name, form, earlier = reporter.job.metric, reporter.task.form, reporter.earlier
    channel, _, label = (source := earlier.source).partition(": ")
    is_picked = source == reporter.job.metrics.get("pick", {}).get(name)
    is_confirmed = is_picked or bool(form and form.follows(channel, f"{channel}: {label}"))
    others = [series for series in gathered.named(name) if series.values and series is not lead]

    def start_over() -> StartOver:
        choice = gathered.choose(name, gathered.named(name))
        if not choice or len(choice.steps.values) == 1:  # which does not show where the steps are
            return StartOver(None)
        shown = gathered.form({name: choice})
        shown.passed_over += [] if choice.steps.pick == source else [f"{channel}: {label}"]
        return StartOver(shown)

    if not lead and not is_confirmed and (others or earlier.has_rival or not earlier.steps):
        raise start_over()
    if not lead and not (others and earlier.steps):
        return gathered.choose(name, gathered.named(name)), False
    if lead:
        gathered.choose(name, [lead])  # which checks its gaps and units
    joined = copy(lead) if lead else Series(name, channel, label)
    joined.values = array("d", [math.nan if value is None else value for value in reporter.curve.values])
    joined.units = joined.units or {form.units.get(name, "") if form else "": ""}
    try:
        steps, closing = choose([joined, *others], reporter.job.goal, [], others)
    except Ambiguous:
        if not is_confirmed:
            raise start_over() from None
        # Another series may have steps that were taken twice.
        return Choice(lead) if lead else gathered.choose(name, gathered.named(name)), False
    if form and not form.is_agreed and closing and not form.reads(closing.channel):
        closing = None
    if steps is joined or (form and is_confirmed and not form.reads(steps.channel)):
        return Choice(lead or joined, closing), False
    return Choice(steps, closing), True
