"""Runs hptune's commands in forks of one process that has done the imports, which take longer than most tests do.

Each command still has a process, a folder, an environment and standard streams of its own.
"""

import importlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

PRELOADED = [
    *(f"hptune.cli.{name}" for name in ("app", "comparison", "inspection", "progress", "rerun", "tables")),
    *(
        "hptune.study.manual",
        "hptune.report.advice",
        "hptune.report.page",
        "hptune.scaffolding.scaffold",
        "hptune.strategies.bayes.strategy",
    ),
    *("hptune.execution.cluster", "cmaes", "filelock", "moocore", "psutil", "scipy.stats", "threadpoolctl"),
]


@cache
def _server():
    return subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def launch(arguments, folder, environment):
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdout", "stderr")]
        pickle.dump((arguments, folder, environment, streams), _server().stdin)
        _server().stdin.flush()
        status = pickle.load(_server().stdout)
        return subprocess.CompletedProcess(arguments, status, *(path.read_text() for path in streams))


def _become_hptune(arguments, folder, environment, streams):
    for number, path in enumerate([os.devnull, *streams]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = ["hptune", *arguments]
    signal.alarm(120)
    try:
        importlib.import_module("hptune.__main__").main()
    except SystemExit as exit:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit.code or 0)


def _serve():
    for name in PRELOADED:
        importlib.import_module(name)
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        if not (child := os.fork()):
            return _become_hptune(*request)
        pickle.dump(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
