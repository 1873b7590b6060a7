"""The trial record, and the goal by which trials are compared."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct

from hptune.values import Params

Status = Literal["ok", "failed", "timeout", "stopped"]
Index = Annotated[int, Meta(ge=0)]


class Goal(Struct, frozen=True):
    """The metrics to optimise. A value times its sign is a loss: this is the one place that knows direction."""

    metrics: tuple[str, ...]
    signs: tuple[int, ...]
    score: str = "last"

    @classmethod
    def of(cls, minimize: Sequence[str], maximize: Sequence[str], score: str) -> Self:
        return cls((*minimize, *maximize), (1,) * len(minimize) + (-1,) * len(maximize), score)

    @property
    def tradeoff(self) -> bool:
        return len(self.metrics) > 1

    def loss(self, value: float) -> float:
        """A value of the first metric as a loss, or the other way round."""
        return self.signs[0] * value

    def losses(self, metrics: Mapping[str, Any]) -> tuple[float, ...]:
        return tuple([sign * metrics[name] for name, sign in zip(self.metrics, self.signs, strict=True)])

    def __str__(self) -> str:
        words = {1: "minimize", -1: "maximize"}
        return ", ".join(f"{words[sign]} {name}" for name, sign in zip(self.metrics, self.signs, strict=True))


class Running(Struct, omit_defaults=True, gc=False):
    """A trial that has started and not finished."""

    number: Index
    params: Params
    repeat: Index = 0
    held_out: bool = False
    worker: int | None = None
    started: float | None = None


class Trial(Struct, omit_defaults=True, gc=False):
    """A finished trial. docs/results.md describes the fields."""

    number: Index
    status: Status
    params: Params
    value: float | None
    metrics: dict[str, Any]
    seconds: float
    error: str | None = None
    traceback: str | None = None
    steps: int | None = None
    curve: list[float] | None = None
    other_score: dict[str, Any] | None = None
    unranked: Literal["space", "require", "metric"] | None = None
    repeat: Index = 0
    held_out: bool = False
    attempts: int = 1
    worker: int | None = None
    started: float | None = None
    # Never stored: a repeated point's figures, and where the trials' folders are.
    count: int | None = None
    stderr: float | None = None
    folders: str = ""

    @property
    def ranks(self) -> bool:
        return self.status == "ok" and not self.unranked

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "timeout")

    @property
    def dir(self) -> Path:
        """The trial's own folder. It exists if the trial used it or printed something."""
        return Path(self.folders, str(self.number))


def trial_seed(seed: int, trial: Running | Trial) -> int:
    """`trial.seed`: the same for every point's nth repeat, and small enough for any library."""
    return (seed * 1_000_003 + trial.held_out * 500_000 + trial.repeat) % 2**31
