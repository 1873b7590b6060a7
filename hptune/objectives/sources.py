"""The user's own code: which files it is, and their digests."""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua", ".m", ".jar")


def digest(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "missing"


@cache
def _libraries() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}/" for folder in [*folders, Path(__file__).parents[1]])


def is_own(path: str) -> bool:
    """Whether a file is the user's, and not Python's, an installed package's or hptune's."""
    return not f"{path}/".startswith(_libraries()) and "/site-packages/" not in f"{path}/"


class Loaded:
    """Follows which of the user's files this process imports, dynamically too."""

    def __init__(self) -> None:
        self._seen = set(sys.modules)
        self._count = len(sys.modules)

    def news(self, folders: list[str]) -> dict[str, str]:
        if len(sys.modules) == self._count:
            return {}
        modules = {name: module for name, module in sys.modules.copy().items() if name not in self._seen}
        self._seen.update(modules)
        self._count = len(sys.modules)
        # vars(), since a lazy module would import on attribute access.
        files = {getattr(module, "__dict__", {}).get("__file__") for module in modules.values()}
        # Libraries write and import helper modules in temporary folders that are gone by the next run.
        roots = tuple(f"{folder}/" for folder in folders)
        return {
            f: digest(f)
            for f in files
            if isinstance(f, str) and f.startswith(roots) and is_own(f) and Path(f).is_file()
        }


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


def scripts(words: list[str]) -> set[Path]:
    """The scripts that a command names, with their imports. Other files may be data or output, and are left out."""
    found = set()
    for before, word in zip([None, *words], words, strict=False):
        path, folders = Path(word).absolute(), [str(Path.cwd())]
        if before == "-m":
            found |= with_imports(module_files(f"{word}.__main__", folders), folders)
        with suppress(OSError, ValueError):
            if path.is_file() and _is_script(path, is_program=before is None and word.startswith(".")):
                found |= with_imports([path], [str(path.parent), *folders])
    return found


def _is_script(path: Path, is_program: bool) -> bool:
    with path.open("rb") as file:
        return is_program or path.suffix.lower() in SCRIPTS or file.read(2) == b"#!"
