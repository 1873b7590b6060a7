"""Reading a command's output: one trial that prints 100 MB, or as many megabytes as the second argument says.

The first argument may be the `hptune` program of another version to compare with.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import HPTUNE, Project

# Each gives line n. All but the last have 100 steps.
OUTPUTS = {
    "text": lambda n: f"Loading shard {n} of the corpus from the cache, and waiting for the next one\n",
    "batch lines": lambda n: f"12:00:01 INFO step={n} lr={random.random():.2e} train_loss={random.random():.4f}\n",
    "JSON lines": lambda n: f'{{"step": {n}, "lr": {random.random()}, "train_loss": {random.random()}}}\n',
    "a progress bar": lambda n: f"\r 45%|####      | {n}/99 [00:01<00:02, 54.80it/s, loss={random.random():.3f}]",
    "every line a step": lambda n: f"step={n} train_loss={random.random():.4f} val_loss={random.random():.4f}\n",
}


def write_output(path, line, megabytes):
    lines = int(megabytes * 1e6 / len(line(100_000)))
    with path.open("w") as file:
        for n in range(lines):
            file.write(line(n) + f"\nstep={n} train_loss=0.5 val_loss=0.5\n" * (n % (lines // 100) == 0))


def measure(project, program):
    """The processor seconds of all its processes, and the peak megabytes of the largest, on Linux."""
    process = subprocess.Popen(
        [program, "run", "--restart", "--quiet"],
        cwd=project.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, program
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    programs, megabytes = [HPTUNE, *filter(None, sys.argv[1:2])], float(sys.argv[2]) if sys.argv[2:] else 100
    random.seed(0)
    for name, line in OUTPUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            write_output(project / "output.txt", line, megabytes)
            project.experiment(command="env X={x} cat output.txt", minimize="val_loss", budget=1, grace=None)
            figures = ["{:.1f} s, {:.0f} MB".format(*measure(project, program)) for program in programs]
            print(f"{name}: {'; the other version: '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
