"""Where a command's metric is read. The first trial to succeed shows it, and the others are read alike."""

from msgspec import Struct

# The channels, beside the trackers' names. A line of JSON is in its stream's channel with JSON before it.
OUTPUT, ERROR, EITHER, FILE, JSON = "standard output", "standard error", "the output", "the file", "JSON on "
BARE = f"a bare number on {OUTPUT}"
TRACKERS = ("lightning", "transformers", "wandb", "mlflow", "tensorboard")
ONE_UNIT = "Have the command print it in one unit, or take a time's unit into a group of metrics.pattern to get seconds"


def same_unit(a: str, b: str) -> bool:
    """A number may leave out its unit, but 900 is not in the unit of 1.2k."""
    return a == b or (not (a and b) and a + b not in ("k", "K", "M", "G", "B", "T"))


class Form(Struct, omit_defaults=True):
    channel: str = ""  # where the steps are
    passed_over: list[str] = []  # "channel: label" for each other series of the metric
    units: dict[str, str] = {}  # by metric
    stand_in: str = ""  # a series with the same steps as a file, which is followed since the file may come late
    is_agreed: bool = False  # whether all series agreed. Earlier releases chose by their preferences instead
    is_respelt: bool = False  # whether a value is spelt in a way that earlier releases misread, such as 158/200

    def reads(self, channel: str) -> bool:
        return channel == self.channel if self.is_agreed else channel.endswith(self.channel)

    def follows(self, channel: str, kind: str) -> bool:
        """Whether a running trial's steps may be taken from this series."""
        if self.stand_in:
            return kind == self.stand_in
        return self.reads(channel) and not self.passes_over(channel, kind)

    def passes_over(self, channel: str, kind: str) -> bool:
        if channel == self.channel or kind == self.stand_in:
            return kind in self.passed_over
        return any(each.startswith(f"{channel}:") for each in self.passed_over)

    def clash(self, later: "Form") -> str | None:
        """Why a later trial's values do not compare with the first one's."""
        for name, unit in self.units.items():
            if not same_unit(unit, other := later.units.get(name, unit)):
                units = f"'{unit}' in one trial and '{other}' in another"
                return f"the unit of '{name}' is {units}. {ONE_UNIT}. Then run with --restart"
        fix = "so they may not compare. Run with --retune or --restart"
        if later.is_respelt and not self.is_agreed:
            return f"an earlier release of hptune misread numbers such as 158/200 in the finished trials, {fix}"
        ours, theirs = ({form.channel, form.stand_in.partition(":")[0]} - {""} for form in (self, later))
        if not (ours & theirs or self.reads(later.channel) or later.passes_over(self.channel, "?")):
            fix += ", or with --resume if they are the same quantity" if self.is_agreed else ""
            return f"the finished trials were read from {self.channel}, and this one from {later.channel}, {fix}"
        return None
