"""The user's own code: which files it is, and their digests."""

import ast
import hashlib
import re
import site
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def digest(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "missing"


def storable(path: str) -> str:
    """JSON cannot hold a name's undecodable bytes. They go after a NUL, which no path has."""
    return re.sub("[\udc80-\udcff]", lambda match: f"\0{ord(match[0]):x}", path)


def restored(path: str) -> str:
    return re.sub("\0(....)", lambda match: chr(int(match[1], 16)), path)


@cache
def _libraries() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}/" for folder in [*folders, Path(__file__).parents[1]])


def is_own(path: str) -> bool:
    """Whether a file is the user's, and not Python's, an installed package's or hptune's."""
    return not f"{path}/".startswith(_libraries()) and "/site-packages/" not in f"{path}/"


def module_files(name: str, folders: Iterable[str | Path]) -> list[Path]:
    """The user's files that importing a dotted name runs."""
    parts = name.replace(":", ".").split(".")
    for folder in folders:
        stems = [Path(folder, *parts[:n]) for n in range(1, len(parts) + 1)]
        paths = [path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py")]
        if found := [path for path in paths if is_own(str(path)) and path.is_file()]:
            return found
    return []


def with_imports(files: Iterable[Path], folders: list[str]) -> set[Path]:
    """`files`, and the user's files that their import statements reach, also from inside functions."""
    found: set[Path] = set()
    pending = list(files)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            with suppress(SyntaxError, ValueError, OSError):  # running the file will report it
                pending += _imported(file, folders) if file.suffix == ".py" else []
    return found


def _imported(file: Path, folders: list[str]) -> Iterator[Path]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (path for alias in node.names for path in module_files(alias.name, folders))
        elif isinstance(node, ast.ImportFrom):
            base: Iterable[str | Path] = file.parents[node.level - 1 : node.level] if node.level else folders
            for alias in node.names:
                yield from module_files(".".join(filter(None, [node.module, alias.name])), base)
