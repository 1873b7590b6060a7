"""Any callable as an objective: it travels to the workers with the globals that it uses, as the caller has them."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from importlib import import_module
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from hptune.errors import InputError
from hptune.inputs.modules import is_own

Callables = dict[str, Callable[..., Any]]
Address = tuple[str, str]  # a module, and a dotted name in it


def _is_own(module: str | None) -> bool:
    """Whether a module is the user's: a script, a notebook, or a file outside the installed packages."""
    file = getattr(sys.modules.get(module or ""), "__dict__", {}).get("__file__")
    return module == "__main__" or module not in sys.modules or (isinstance(file, str) and is_own(file))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))


class _Fingerprinter(cloudpickle.Pickler):  # type: ignore[misc]
    """Unlike a pickle, a fingerprint is the same in the next session. The globals on its way go in `found`."""

    def __init__(self, found: dict[Address, Any]) -> None:
        self.hash, self._found = hashlib.sha256(), found
        super().__init__(SimpleNamespace(write=self.hash.update))

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # or the pickle would depend on which equal strings are one object
            self.hash.update(value.encode(errors="surrogatepass") + b"\0")
            return 0
        return sorted(map(repr, value)) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return tuple, ((value.co_code, value.co_consts, value.co_names),)
        name = value.__name__ if isinstance(value, FunctionType | type) else ""
        if name and vars(sys.modules["__main__"]).get(name) is value:
            self._found.setdefault(("__main__", name), value)
        if isinstance(value, FunctionType) and _is_own(value.__globals__.get("__name__")):
            self._note_globals(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return list, (), None, iter([value.__code__, value.__defaults__, value.__kwdefaults__, cells])
        if isinstance(value, type) and _is_own(value.__module__):
            for name, member in vars(value).items():
                if not name.startswith("_") or isinstance(member, FunctionType):
                    self._found.setdefault((value.__module__, f"{value.__qualname__}.{name}"), member)
            return tuple, ((value.__qualname__, value.__bases__),)
        return (str, (value.__name__,)) if isinstance(value, ModuleType) else super().reducer_override(value)

    def _note_globals(self, function: FunctionType) -> None:
        names, scopes = set(_names(function.__code__)), [function.__globals__]
        for scope in scopes:  # which grows by the user's modules, for names such as config.EPOCHS
            for name in sorted(name for name in names & scope.keys() if not name.startswith("__")):
                if not isinstance(value := scope[name], ModuleType):
                    self._found.setdefault((scope.get("__name__", ""), name), value)
                elif _is_own(value.__name__) and not any(vars(value) is each for each in scopes):
                    scopes.append(vars(value))


def _fingerprint(value: Any, found: dict[Address, Any]) -> str:
    with suppress(Exception):
        (fingerprinter := _Fingerprinter(found)).dump(value)
        return fingerprinter.hash.hexdigest()[:16]
    return "unknown"


def capture(callables: Callables) -> tuple[dict[Address, Any], dict[Address, str]]:
    """The callables and the user's globals that they reach; and the fingerprint of each."""
    found: dict[Address, Any] = {("", key): function for key, function in callables.items()}
    prints: dict[Address, str] = {}
    while pending := [address for address in found if address not in prints]:
        prints |= {address: _fingerprint(found[address], found) for address in pending}
    return found, prints


def labelled(prints: dict[Address, str]) -> dict[str, str]:
    """By the names that the user knows."""
    return {f"{module}.{name}".removeprefix("__main__").lstrip("."): mark for (module, name), mark in prints.items()}


def pack(found: dict[Address, Any], prints: dict[Address, str]) -> bytes:
    """A worker imports the user's modules anew, so it also gets those of their globals that can be pickled."""
    own = {name: value for (module, name), value in found.items() if not module}
    main = {name: value for (module, name), value in found.items() if module == "__main__" and "." not in name}
    others = {}
    for address, value in found.items():
        if address[0] not in ("", "__main__") and "<" not in address[1] and prints[address] != "unknown":
            with suppress(Exception):
                others[address] = prints[address], cloudpickle.dumps(value)
    script = getattr(sys.modules["__main__"], "__file__", None)
    try:
        return pickle.dumps((sys.argv, cloudpickle.dumps((own, main, others, script))))
    except Exception as error:
        names = ", ".join(name for (module, name), mark in prints.items() if mark == "unknown" and module == "__main__")
        because = f", because of {names}" if names else ""
        raise InputError(
            f"it cannot be sent to a worker{because}: {error}.\n"
            "  Make such a thing inside the objective or in setup, or pass debug=True to run trials in this process",
            "objective",
        ) from None


def unpack(packed: bytes) -> Callables:
    sys.argv[:], rest = pickle.loads(packed)
    callables, main, others, script = pickle.loads(rest)
    # For process pools and saved models, which look functions and classes up by name.
    sys.modules["__main__"] = ModuleType("__main__")
    vars(sys.modules["__main__"]).update(main, __file__=script)
    for (module, dotted), (fingerprint, pickled) in others.items():
        *owners, name = dotted.split(".")
        with suppress(ImportError, AttributeError):  # then it has come by value
            owner = reduce(getattr, owners, import_module(module))
            if name not in vars(owner) or _fingerprint(vars(owner)[name], {}) != fingerprint:
                setattr(owner, name, pickle.loads(pickled))
    return callables
