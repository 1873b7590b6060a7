"""The files that a command names, and those that its scripts name or import in turn."""

import ast
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hptune.inputs.modules import module_files, with_imports

SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua", ".m", ".jar")
MAX_SCRIPT_BYTES = 1_000_000  # of a longer one, the rest is not searched for names
_INSTALLED = ("/usr/", "/bin/", "/sbin/", "/etc/", "/dev/", "/proc/", "/sys/", "/nix/", f"{sys.prefix}/bin/")
_SHARED = ("/tmp", "/var", "/var/tmp", "/scratch", "/mnt", "/home", os.path.expanduser("~"))  # and so ever changing


class Reach(NamedTuple):
    code: set[Path]  # the scripts in the command itself, with their imports
    named: set[Path]  # any other file or folder, which may be an input or an output


def reach(words: list[str], values: Iterable[str] = ()) -> Reach:
    """`values` are further texts that the program is given."""
    cwd = Path.cwd()
    code = _code(words, [cwd])
    named = existing([*_tokens(" ".join(words)), *words, *values], [cwd]) | _code(_tokens(" ".join(words)), [cwd])
    if "/" not in words[0] and (program := shutil.which(words[0])) and Path(program).is_relative_to(cwd):
        named |= existing([program], [cwd])
    pending, read = [*code, *filter(is_script, named)], set[Path]()
    while pending:
        if (script := pending.pop()) not in read:
            read.add(script)
            found = _named_in(script, [cwd, script.parent])
            named |= found
            pending += filter(is_script, found)
    return Reach(code, named - code)


def existing(names: Iterable[str], bases: list[Path]) -> set[Path]:
    """What the names stand for, unless that is installed, or is a folder with the whole project in it."""
    paths = {Path(os.path.normpath(base / os.path.expanduser(name))) for name in names if name for base in bases}
    found = {path for path in paths if os.path.isfile(path) or os.path.isdir(path)}
    inside = {path for path in found if path.is_relative_to(bases[0]) and not path.is_relative_to(f"{sys.prefix}/bin")}
    outside = {path for path in found - inside if str(path) not in _SHARED and not f"{path}/".startswith(_INSTALLED)}
    return {path for path in inside | outside if not bases[0].is_relative_to(path)}


def is_script(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() in SCRIPTS or file.read(2) == b"#!"
    return False


def _code(words: list[str], bases: list[Path]) -> set[Path]:
    found, folders = set(), list(map(str, bases))
    for before, word in pairwise(["", *words]):
        if before == "-m":
            found |= with_imports(module_files(f"{word}.__main__", folders), folders)
        for path in filter(is_script, existing([word], bases)):
            found |= with_imports([path], [str(path.parent), *folders])
    return found


def _named_in(script: Path, bases: list[Path]) -> set[Path]:
    with script.open("rb") as file:
        text = file.read(MAX_SCRIPT_BYTES)
    if script.suffix == ".py":
        with suppress(SyntaxError, ValueError, RecursionError):  # running it will say so
            return existing(_literals(ast.parse(text)), bases)
        return set()
    words = _tokens(re.sub(r"(?m)(^|\s)(#|//\s).*", " ", os.fsdecode(text)))
    bases = [*bases, *existing((word for before, word in pairwise(words) if before == "cd"), bases)]
    return (existing(words, bases) | _code(words, bases)) - set(bases)


def _tokens(text: str) -> list[str]:
    """A path that starts with a variable, as "$DIR/train.py" does, is taken to start at a known folder."""
    return re.findall(r"[\w./~+@-]+", re.sub(r"""(\$\w+|[)}])["']?/""", " ", text))


def _literals(tree: ast.AST) -> Iterator[str]:
    """The texts in Python code that may be paths: not keys, choices or comparisons, such as "train" or "data"."""
    skipped: set[ast.AST | None] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            skipped.update(node.keys)
        elif isinstance(node, ast.Subscript | ast.Compare | ast.Expr | ast.List | ast.Tuple | ast.Set):
            skipped.update(ast.iter_child_nodes(node))
        elif isinstance(node, ast.Constant) and isinstance(text := node.value, str):
            yield from [text] if node not in skipped or "." in text else []
