"""Real daemons, and stand-ins for the commands of batch systems, where a job is a folder under $QUEUE."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

SUBMIT = """
    [ -e "$QUEUE/refuse" ] && { cat "$QUEUE/refuse" >&2; exit 1; }
    id=1; until mkdir "$QUEUE/$id" 2>/dev/null; do id=$((id + 1)); done
    cp "$1" "$QUEUE/$id/script"
    echo "Submitted batch job $id"
    [ -e "$QUEUE/hold" ] && exit
    (
        JOB_FOLDER="$QUEUE/$id" bash "$QUEUE/$id/script" & echo $! > "$QUEUE/$id/pid"
        wait; touch "$QUEUE/$id/ended"
    ) > ".results.json.work/jobs/hptune-$id.err" 2>&1 < /dev/null &
"""
CANCEL = """
    for id; do
        [ -e "$QUEUE/$id/ended" ] || pkill -P "$(cat "$QUEUE/$id/pid")" 2>/dev/null
        touch "$QUEUE/$id/ended"
    done
"""
LIST = """
    cd "$QUEUE"; for id in [0-9]*; do [ -e "$id/ended" ] || echo "$id"; done
"""
COMMANDS = {"sbatch": SUBMIT, "qsub": SUBMIT, "scancel": CANCEL, "qdel": CANCEL, "squeue": LIST}
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def daemon(log, *command):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


class Batch:
    def __init__(self, folder: Path):
        self.folder = folder
        (folder / "bin").mkdir(parents=True)
        for name, script in COMMANDS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh{script}")
            (folder / "bin" / name).chmod(0o755)
        self.environment = {"QUEUE": str(folder), "PATH": f"{folder}/bin:{os.environ['PATH']}"}

    def __truediv__(self, name):
        return self.folder / name

    @property
    def submitted(self):
        return sorted(int(path.parent.name) for path in self.folder.glob("*/script"))

    @property
    def listed(self):
        return [job for job in self.submitted if not (self / f"{job}/ended").exists()]

    def processes(self, job):
        """Parents first. A job's variable finds its orphans too."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("JOB_FOLDER") == str(self / str(job)):
                    found.append(process)
        return found

    def expire(self, job):
        """As at a job's walltime: SIGTERM for every process."""
        for process in self.processes(job):
            with suppress(psutil.Error):
                process.terminate()

    def close(self):
        for process in (process for job in self.submitted for process in self.processes(job)):
            with suppress(psutil.Error):
                process.kill()
