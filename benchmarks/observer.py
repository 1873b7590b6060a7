"""What the observer adds to a Python command's start, and to a trial that opens 100,000 files."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hptune.inputs.observation import Observer

FILES, FILE_BYTES = 100_000, 4096
READS = f"""
import hashlib, sys
for number in range({FILES}):
    with open(f"data/{{number % 100}}/{{number}}", "rb") as file:
        content = file.read()
    for _ in range(int(sys.argv[1])):
        hashlib.sha256(content).digest()
"""


def compare(arguments, folder, pairs):
    """The median seconds of a plain run, and the median of what the observer adds to the run beside it."""
    observer, plain, added = Observer(str(folder / "notes"), str(folder / "trials")), [], []
    for pair in range(pairs):
        seconds = {}
        for is_observed in (pair % 2, 1 - pair % 2):
            began, environment = time.perf_counter(), os.environ | (observer.environment if is_observed else {})
            subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)
            assert bool(observer.take()) == is_observed
            seconds[is_observed] = time.perf_counter() - began
        plain.append(seconds[0])
        added.append(seconds[1] - seconds[0])
    return statistics.median(plain), statistics.median(added)


def main(folder):
    (folder / "empty.py").touch()
    (folder / "reads.py").write_text(READS)
    plain, added = compare(["empty.py"], folder, pairs=100)
    print(f"an empty script: {1000 * plain:.1f} ms, and {1000 * added:+.1f} ms", flush=True)
    for number in range(FILES):
        (path := folder / f"data/{number % 100}/{number}").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(FILE_BYTES))
    for hashes in (0, 30):
        plain, added = compare(["reads.py", str(hashes)], folder, pairs=9)
        work = f"{1e6 * plain / FILES:.0f} µs for each file"
        print(f"{FILES:,} files, {work}: {plain:.2f} s, and {added:+.3f} s ({added / plain:+.1%})", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
