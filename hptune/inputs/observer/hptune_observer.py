"""Notes what a Python process of a trial imports, reads and writes, and how it ends.

It runs inside the user's script, in any environment with Python 3.8 or later. So it imports only what Python has loaded
anyway, and lets no exception out. Each note is a kind, a path and a detail, each ended by a NUL.
"""

import _signal  # type: ignore[import-not-found]
import atexit
import os
import sys

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from types import CodeType

NOTES_VARIABLE = "HPTUNE_OBSERVER_NOTES"  # names the file that all of a trial's processes add their notes to
MAIN_VARIABLE = "HPTUNE_OBSERVER_MAIN"  # holds the process id of the outermost Python
MAX_READ_BYTES = 250_000  # of notes, which is about 2,000. Of data in more files, the first stand for all
MAX_WRITTEN_BYTES = 2_500_000

_WRITING = os.O_WRONLY | os.O_RDWR
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/user/", "/usr/lib/", "/usr/share/", "/System/", "/Library/")
_PYTHONS = tuple(
    f"{prefix}/{name}"
    for prefix in (sys.prefix, sys.base_prefix)
    for name in ("lib/", "lib64/", "bin/", "share/", "etc/", "ssl/", "include/", "pyvenv.cfg")
)

_notes = ""  # the file; nothing is observed while this is empty
_LIBRARIES = _SYSTEM + _PYTHONS
_ignored: "tuple[str, ...]" = ()
_seen: "set[tuple[str, str]]" = set()
_is_full = _is_hooked = False
_written_bytes = 0
_main = 0  # this process's id, if it is the outermost Python


def stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_own(path: str) -> bool:
    """Whether a file is the user's, and not the system's, Python's or an installed package's."""
    return not (path.startswith(_LIBRARIES) or "/site-packages/" in path or "/dist-packages/" in path)


def _write_note(kind: str, path: str, detail: str) -> None:
    """The file is opened for each note, since a script may close descriptors that it does not know of."""
    global _is_full, _written_bytes
    file = os.open(_notes, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(file, os.fsencode(f"{kind}\0{path}\0{detail}\0"))
        _written_bytes = os.lseek(file, 0, os.SEEK_CUR)
        _is_full = _written_bytes > MAX_READ_BYTES
    finally:
        os.close(file)


def _note(kind: str, name: "str | bytes") -> None:
    path = os.path.abspath(os.fsdecode(name))
    if (kind, path) in _seen or path.startswith(_ignored) or "/__pycache__/" in path or not is_own(path):
        return
    if kind in ("code", "read"):
        _seen.add((kind, path))
        _write_note(kind, path, stamp(os.stat(path)))
    elif _written_bytes < MAX_WRITTEN_BYTES:
        _seen.add((kind, path))
        _write_note(kind, path, "")


def _note_event(kind: str) -> None:
    """Only the outermost Python counts, since it may well end its own children, or let them fail."""
    if _notes and _main == os.getpid() and ("crashed", "") not in _seen:
        _seen.add((kind, ""))
        try:  # noqa: SIM105
            _write_note(kind, "", "")
        except OSError:
            pass


def _opened(name: str, mode: "str | None", flags: int) -> None:
    """A file that is merely opened for update, as a database or a memory map is, may well never be written."""
    if flags & os.O_TRUNC:
        _note("replace", name)
    elif flags & (os.O_WRONLY | os.O_APPEND | os.O_CREAT):
        _note("write", name)
    if not flags & (os.O_WRONLY | os.O_TRUNC):
        _note("read", name)


def _connected(database: str) -> None:
    if not os.path.exists(database) and str(database).startswith("file:"):
        database = database[5:].partition("?")[0]
    _note("read" if os.path.exists(database) else "write", database)


def _executed(code: "CodeType") -> None:
    if not code.co_filename.startswith("<"):
        _note("code", code.co_filename)


def _imported(module: str, extension: "str | None", *rest: object) -> None:
    if extension:
        _note("code", extension)


def _renamed(source: str, target: str, *rest: object) -> None:
    _note("write", source)
    _note("write", target)


def _removed(name: str, folder: int) -> None:
    if folder == -1:  # or else the name starts at a folder that is not known here
        _note("write", name)


# By audit event: see the table of them in Python's documentation.
_HANDLERS = {
    "open": _opened,
    "exec": _executed,
    "import": _imported,
    "ctypes.dlopen": lambda name: _note("read", name),
    "sqlite3.connect": _connected,
    "os.rename": _renamed,
    "os.remove": _removed,
}


def _hook(event: str, arguments: tuple) -> None:  # type: ignore[type-arg]
    if event == "open":  # which must be quick in a trial that reads many files
        if (_is_full and not arguments[2] & _WRITING) or arguments[0] is _notes:
            return
    elif event not in _HANDLERS:
        return
    if _notes:
        try:  # noqa: SIM105
            _HANDLERS[event](*arguments)  # type: ignore[operator]
        except Exception:  # a descriptor in place of a path, or a file that is not there
            pass


class _Handler:
    """A script's handler for SIGTERM. Such a script may exit with status 0, although it was cut short."""

    def __init__(self, handler: object) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: object) -> object:
        _note_event("sigterm")
        return self.handler(number, frame)  # type: ignore[operator]


def _unwrapped(handler: object) -> object:
    return handler.handler if isinstance(handler, _Handler) else handler


def watch_sigterm() -> None:
    """Call in the outermost Python."""
    global _main
    _main, os.environ[MAIN_VARIABLE] = os.getpid(), str(os.getpid())
    set_handler, get_handler = _signal.signal, _signal.getsignal

    def signal(number: int, handler: object) -> object:
        is_noted = number == _signal.SIGTERM and callable(handler)
        return _unwrapped(set_handler(number, _Handler(handler) if is_noted else handler))

    def getsignal(number: int) -> object:
        return _unwrapped(get_handler(number))

    _signal.signal, _signal.getsignal = signal, getsignal


def _watch_ending() -> None:
    """A shell may hide that Python was killed or has crashed, as in `python train.py | tee log`."""
    real_exit = os._exit

    def _exit(status: int) -> None:
        _note_event("ended")
        real_exit(status)

    os._exit = _exit  # type: ignore[assignment]
    _HANDLERS["sys.excepthook"] = lambda *arguments: _note_event("crashed")
    _HANDLERS["os.exec"] = lambda *arguments: _note_event("ended")
    atexit.register(_note_event, "ended")
    _note_event("began")


def start(notes: str, ignored: "tuple[str, ...]" = ()) -> None:
    """Observe afresh. Paths that begin with one of `ignored` are of no interest."""
    global _notes, _ignored, _is_full, _is_hooked, _written_bytes
    _notes, _ignored, _is_full, _written_bytes = notes, ignored, False, 0
    _seen.clear()
    if not _is_hooked:  # an audit hook cannot be removed, so there is only ever one
        _is_hooked = True
        sys.addaudithook(_hook)


def stop() -> None:
    global _notes
    _notes = ""


def start_from_environment() -> None:
    start(os.environ[NOTES_VARIABLE], (os.path.dirname(__file__),))
    # A shell starts a background job with SIGINT ignored. That is a helper, such as a server, which the shell will end.
    is_helper = _signal.getsignal(_signal.SIGINT) == _signal.SIG_IGN
    if not is_helper and os.environ.get(MAIN_VARIABLE, str(os.getpid())) == str(os.getpid()):
        watch_sigterm()
        if sys.argv[0] != "-c":  # such a line may be a test that is allowed to fail
            _watch_ending()
