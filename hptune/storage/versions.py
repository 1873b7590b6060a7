"""What a log holds about the code and data that its trials depend on. `inputs/tracker.py` keeps it up."""

from typing import Literal

from msgspec import Struct

MISSING = "missing"  # the digest of a file that does not exist

# A change to `code` or a `watched` file ends a run. A change to `data` gives the trials that follow another version.
# Trials write a `cache` now and then, so only a change between runs counts. Trial after trial writes an `output`.
# A file is `unsure` until whole trials have shown which of these it is.
Role = Literal["code", "watched", "data", "cache", "output", "unsure"]


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    stamp: str = ""  # the size and times, which show without reading the file that it has not been touched
    digest: str = ""  # of the content; "size:time" for large data; empty where the content is not known
    syntax: str = ""  # a digest of a Python or YAML file without its comments

    @property
    def content(self) -> str:
        return self.syntax or self.digest or self.stamp

    def matches(self, other: "Fingerprint") -> bool:
        return any(
            ours and ours == theirs
            for ours, theirs in ((self.stamp, other.stamp), (self.digest, other.digest), (self.syntax, other.syntax))
        )


class Input(Struct, omit_defaults=True):
    role: Role
    fingerprint: Fingerprint | None = None  # None for an output, and for a cache while trials are writing it
    before: int | None = None  # for a large folder that is a cache: only the files older than this time count


class Version(Struct):
    """The inputs as they were when some of them had changed."""

    changes: dict[str, str]  # by path, the new content
    accepted: bool = False  # whether its trials compare with those of version 0


class InputState(Struct, omit_defaults=True):
    """Paths start at the log's folder, so that a project can be moved together with its log."""

    files: dict[str, Input] = {}
    variables: dict[str, str] = {}  # of the environment: those that choose a file, and "" for those that are unset
    versions: dict[int, Version] = {}  # version 0 is the inputs as the first trials found them
    present: int = 0

    def update(self, other: "InputState") -> None:
        self.files |= other.files
        self.variables |= other.variables
        self.versions |= other.versions

    def accepts(self, version: int) -> bool:
        return not version or self.versions[version].accepted


def from_sources(sources: dict[str, str]) -> dict[str, Input]:
    """Migrates the `sources` of earlier logs, where each is "written", or "digest stamp" with "?" before if unsure."""
    files = {}
    for path, text in sources.items():
        digest, _, stamp = text.removeprefix("?").partition(" ")
        if text == "written":
            files[path] = Input("output")
        elif text.startswith("?"):
            files[path] = Input("unsure", Fingerprint(stamp, digest))
        else:
            files[path] = Input("code" if path.endswith(".py") else "data", Fingerprint(stamp, digest))
    return files
