"""How a command prints its metrics. The first trial to succeed shows it, and the others are read alike."""

from msgspec import Struct


class Form(Struct, omit_defaults=True):
    channel: str = ""  # where the steps are: a stream, the JSON on a stream, or a file
    passed_over: list[str] = []  # the kinds of line that have the metric's name and did not count
    units: dict[str, str] = {}  # by metric

    def clash(self, later: "Form") -> str | None:
        """Why a later trial's values do not compare with the first one's."""
        for name, unit in self.units.items():
            if later.units.get(name, unit) != unit:
                return (
                    f"'{name}' is in {unit} in one trial and in {later.units[name]} in another. Have the command print"
                    " it in one unit, and run with --restart. A time is also read as seconds where the group of"
                    " metrics.pattern takes in its unit"
                )
        if "output" in later.channel and "error" in self.channel and any("error" in k for k in later.passed_over):
            return (
                "the first trial printed the metric on standard error alone, and a later one on standard output too."
                " Pick the lines that count with metrics: {lines: <a word that only they have>}, and run with --restart"
            )
        return None
