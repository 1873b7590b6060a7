"""The errors that users see. Each message gives a cause and a fix."""

from collections.abc import Iterable


class HptuneError(Exception):
    status = 1


class RunError(HptuneError):
    """No trial succeeded, or the run could not go on."""


class InputError(HptuneError):
    """Bad input. `key` names the experiment's key at fault, for a caller that knows its line."""

    status = 2

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence with the known word that was probably meant, or else with all of them."""
    from difflib import get_close_matches

    names = list(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names[:40])}"


def missing_extra(extra: str) -> InputError:
    return InputError(
        f"This needs the '{extra}' extra. In your clone of hptune, run: pip install '.[{extra}]'\n"
        f"  or, with the wheel file or git URL that you installed from: pip install 'hptune[{extra}] @ <its URL>'"
    )
