"""The `metrics` key: where a command puts its results."""

import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from hptune.errors import missing_extra, suggest
from hptune.space.parameters import Model

if TYPE_CHECKING:
    from hptune.experiment.model import Experiment
    from hptune.experiment.yaml_reader import Place

OWN_FILE = ("trial.dir", "trial.number")  # the placeholders that give each trial a file of its own


def _with_groups(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}. Write it as for Python's re") from None
    if not groups:
        raise ValueError(r"has no named group. Put one around the number, as in 'loss (?P<loss>\S+)'")
    return pattern


Text = Annotated[str, Field(min_length=1)]


class MetricSource(Model):
    lines: Text | None = Field(None, description="Read only the lines, or a file's rows, that contain this text.")
    pattern: Annotated[Text, AfterValidator(_with_groups)] | None = Field(
        None, description="A regular expression whose named groups are metrics."
    )
    file: Text | None = Field(None, description="A file or glob: CSV, JSON, JSON Lines or TensorBoard events.")

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | cls):
            raise ValueError("takes lines, pattern or file. The metric's name goes under minimize or maximize")
        if unknown := [str(key) for key in given if key not in cls.model_fields] if isinstance(given, dict) else []:
            raise ValueError(f"unknown key '{unknown[0]}'. {suggest(unknown[0], cls.model_fields)}")
        return given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.file and self.pattern:
            raise ValueError("a pattern reads the output, and not a file. Keep one of the two")
        return self


def metric_problems(experiment: "Experiment", names: list[str]) -> Iterator[tuple["Place", str]]:
    """Where `metrics` does not fit the other keys. `names` are the parameters."""
    if not (source := experiment.metrics):
        return
    from hptune.objectives.reading.files import PLACEHOLDER
    from hptune.objectives.reading.parsing import group_name

    if source.pattern and (needed := [*experiment.goal.metrics, *filter(None, [experiment.cost])]):
        with suppress(ValueError):  # which has its own message
            needed += [name for rule in experiment.requirements for name in rule.names]
        if re.compile(source.pattern).groupindex.keys().isdisjoint(map(group_name, needed)):
            yield ("metrics", "pattern"), f"no group has a metric's name. Call one (?P<{group_name(needed[0])}>...)"
    if source.file:
        used, known = PLACEHOLDER.findall(source.file), [*OWN_FILE, "trial.seed", *names, *experiment.args]
        for name in [name for name in used if name not in known]:
            yield ("metrics", "file"), f"unknown placeholder {{{name}}}. {suggest(name, known)}"
        if ((experiment.workers or 1) > 1 or (experiment.cluster and not experiment.workers)) and not {*used} & {
            *OWN_FILE
        }:
            fix = "Have the command write in {trial.dir}, or under a name with {trial.number}, or use one worker"
            yield ("metrics", "file"), f"trials that run at once would read each other's results. {fix}"
        if "tfevents" in source.file and not experiment.cluster and not find_spec("tensorboard"):
            yield ("metrics", "file"), str(missing_extra("tensorboard"))
