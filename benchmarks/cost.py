"""What hptune itself costs: whole processes on an objective that costs nothing. Name sections to run only those."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import HPTUNE, Dask, Project

SPHERE = "def f(params):\n    return sum((x - 1) ** 2 for x in params.values())\n"
SLEEPER = "import random, time\ndef f(p):\n time.sleep(random.uniform({}, {}))\n return sum(p.values()) ** 2"
SPACE = {f"x{i}": {"type": "uniform", "low": -5, "high": 5} for i in range(8)}
PEER = """
import {0} as peer, train
if peer.__name__ == "optuna": peer.logging.set_verbosity(peer.logging.ERROR)
study = peer.create_study(sampler=peer.samplers.{1}(seed=0){3})
study.optimize(lambda t: train.f({{i: t.suggest_float(f"x{{i}}", -5, 5) for i in range(8)}}), n_trials={2})
"""


def measure(project, *command):
    """Seconds, and peak megabytes on Linux."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=project.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def median_seconds(project, *command):
    return statistics.median(measure(project, *command)[0] for _ in range(3))


def overhead(project):
    for strategy, trials, module, sampler in [
        ("random", 50_000, "optuna", "RandomSampler"),
        ("bayes", 100, "optuna", "GPSampler"),
        ("bayes", 2_000, "optuna", "TPESampler"),
        ("bayes", 10_000, "rustuna", "TPESampler"),
    ]:
        project.experiment(SPHERE, space=SPACE, strategy=strategy, budget=trials)
        ours = median_seconds(project, HPTUNE, "run", "--restart")
        theirs = median_seconds(project, sys.executable, "-c", PEER.format(module, sampler, trials, ""))
        print(
            f"{strategy}, {trials} trials: {ours:.2f} s; {module} {sampler}: {theirs:.2f} s; ratio {ours / theirs:.2f}"
        )


def flatness(project):
    """The time between trials early and late in one run."""
    for strategy in ("bayes", "random", "genetic", "coordinate", "cmaes"):
        project.experiment(SPHERE, space=SPACE, strategy=strategy, budget=10_000)
        _, megabytes = measure(project, HPTUNE, "run", "--restart")
        starts = [trial["started"] for trial in project.trials]
        early, late = ((starts[at + 499] - starts[at]) * 2 for at in (250, 9500))
        print(
            f"{strategy}: {early:.2f} ms a trial around the 500th, {late:.2f} at the end of 10,000; {megabytes:.0f} MB"
        )


def scale(project):
    for trials in (1_000, 50_000, 500_000):
        project.experiment(SPHERE, space=SPACE, budget=trials)
        commands = {"run": ["run", "--restart"], "resume": ["run", "--budget", str(trials + 1)]}
        for name, arguments in (commands | {name: [name] for name in ("best", "show", "report")}).items():
            seconds, megabytes = measure(project, HPTUNE, *arguments)
            print(f"{trials:7} trials, {name:6}: {seconds:6.2f} s {megabytes:5.0f} MB")
        print(f"{trials:7} trials, page  : {(project / 'results.html').stat().st_size / 1e6:.1f} MB")


def best(project):
    project.tune(SPHERE, space=SPACE, budget=1000)
    storage = "sqlite:///optuna.db"
    measure(
        project,
        sys.executable,
        "-c",
        PEER.format("optuna", "RandomSampler", 1000, f", storage='{storage}', study_name='s'"),
    )
    theirs = median_seconds(
        project, Path(HPTUNE).with_name("optuna"), "best-trial", "--storage", storage, "--study-name", "s"
    )
    print(f"hptune best: {median_seconds(project, HPTUNE, 'best'):.2f} s; optuna best-trial: {theirs:.2f} s")


def busy_share(trials, workers):
    """From when every worker has finished a trial until the last trial starts."""
    ends = {}
    for trial in trials:
        ends.setdefault(trial["worker"], []).append(trial["started"])
    begin, end = max(starts[1] for starts in ends.values()), trials[-1]["started"]
    busy = sum(max(0, min(t["started"] + t["seconds"], end) - max(t["started"], begin)) for t in trials)
    return busy / (workers * (end - begin))


def workers(project):
    trials = project.tune(SLEEPER.format(0.5, 1.5), space=SPACE, strategy="bayes", workers=32, budget=640)
    print(f"32 workers on trials of 0.5 to 1.5 s: {busy_share(trials, 32):.1%} busy")


def cluster(project):
    (project / "dask").mkdir()
    with Dask(project / "dask") as dask:
        for _ in range(4):
            dask.add_worker(threads=16)
        trials = project.tune(SLEEPER.format(2, 2), space=SPACE, strategy="bayes", cluster=dask.address, budget=1000)
        print(f"64 Dask slots on trials of 2 s: {busy_share(trials, 64):.1%} busy")
        project.experiment(SPHERE, space=SPACE, strategy="bayes", cluster=dask.address, budget=4000)
        project.run("--restart")
        starts = [trial["started"] for trial in project.trials]
        print(f"on trials that cost nothing: {3000 / (starts[-1] - starts[999]):.0f} trials a second")


if __name__ == "__main__":
    for section in (overhead, flatness, scale, best, workers, cluster):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                section(Project(Path(scratch)))
