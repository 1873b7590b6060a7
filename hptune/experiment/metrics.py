"""The `metrics` key: where a command puts its results."""

from hptune.space.parameters import Model


class MetricSource(Model):
    lines: str | None = None
    pattern: str | None = None
    file: str | None = None
