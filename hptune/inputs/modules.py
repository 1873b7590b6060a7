"""The user's own Python modules, as import statements name them."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hptune.inputs.fingerprints import syntax_tree
from hptune.inputs.observer import hptune_observer


def is_own(path: str) -> bool:
    """Whether a file or folder is the user's, and not Python's, an installed package's or hptune's."""
    return hptune_observer.is_own(f"{path}/") and not f"{path}/".startswith(f"{Path(__file__).parents[1]}/")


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
            with suppress(OSError):  # running the file will report it
                pending += _imported(file, folders) if file.suffix == ".py" else []
    return found


def _imported(file: Path, folders: list[str]) -> Iterator[Path]:
    tree = syntax_tree(file.read_bytes())
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            yield from (path for alias in node.names for path in module_files(alias.name, folders))
        elif isinstance(node, ast.ImportFrom):
            base: Iterable[str | Path] = file.parents[node.level - 1 : node.level] if node.level else folders
            for alias in node.names:
                yield from module_files(".".join(filter(None, [node.module, alias.name])), base)
