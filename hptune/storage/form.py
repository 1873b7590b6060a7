"""How a command prints its metrics. The first trial to succeed shows it, and the others are read alike."""

from msgspec import Struct

# The channels. A line of JSON is in its stream's channel with JSON before it.
OUTPUT, ERROR, EITHER, FILE, JSON = "standard output", "standard error", "the output", "the file", "JSON on "
ONE_UNIT = "Have the command print it in one unit, or take a time's unit into a group of metrics.pattern to get seconds"


def same_unit(a: str, b: str) -> bool:
    """A number may leave out its unit, but 900 is not in the unit of 1.2k."""
    return a == b or (not (a and b) and a + b not in ("k", "K", "M", "G", "B", "T"))


class Form(Struct, omit_defaults=True):
    channel: str = ""  # where the steps are
    passed_over: list[str] = []  # "channel: label" for each kind of line that had the metric's name and did not count
    units: dict[str, str] = {}  # by metric

    def passes_over(self, channel: str, kind: str) -> bool:
        if channel == self.channel:
            return kind in self.passed_over
        return any(each.startswith(f"{channel}:") for each in self.passed_over)

    def clash(self, later: "Form") -> str | None:
        """Why a later trial's values do not compare with the first one's."""
        for name, unit in self.units.items():
            if not same_unit(unit, other := later.units.get(name, unit)):
                units = f"'{unit}' in one trial and '{other}' in another"
                return f"the unit of '{name}' is {units}. {ONE_UNIT}. Then run with --restart"
        alone, both = (self, later) if self.channel.endswith(ERROR) else (later, self)
        if alone.channel.endswith(ERROR) and both.channel.endswith(OUTPUT) and both.passes_over(alone.channel, ""):
            return (
                "one trial printed the metric on standard error alone, and another on standard output too."
                " Pick the lines that count with metrics: {lines: <a word that only they have>}, and run with --restart"
            )
        return None
