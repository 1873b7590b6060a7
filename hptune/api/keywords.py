"""Messages offer the command line's options. A Python caller is offered keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from hptune.errors import HptuneError

_KEYWORDS = {
    "--retune": "retune=True",
    "--resume": "resume=True",
    "--restart": "restart=True",
    "--retry-failed": "retry_failed=True",
    "--strategy bayes": "strategy='bayes'",
    "--budget": "budget=...",
    "--output": "output=...",
}
_OPTION = re.compile(rf"(?<!\S)({'|'.join(_KEYWORDS)})(?![\w=-])")


def with_keywords(message: str) -> str:
    """A line that lists a change may quote the user's own command, and stays as it is."""
    lines = re.sub(r"(?<=add )--budget (\d+)\b", r"budget=\1", message).split("\n")
    return "\n".join(
        line if line.startswith("  - ") else _OPTION.sub(lambda m: _KEYWORDS[m[1]], line) for line in lines
    )


@contextmanager
def errors_with_keywords() -> Iterator[None]:
    try:
        yield
    except HptuneError as error:
        error.args = (with_keywords(str(error)),)
        raise error.with_traceback(None) from None  # hptune's own frames would only hide the message
