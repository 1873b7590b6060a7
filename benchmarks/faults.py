"""kill -9 at random moments, over strategies, repeats and workers. Any lost or doubled trial or step fails it."""

import random
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import hptune
from hptune.experiment.model import STRATEGIES
from tests.support import UNIT, Project, wait_until

OBJECTIVE = """
    import subprocess, time
    def f(x, y, trial):
        with open("calls", "a") as calls:
            print(trial.number, file=calls)
        if trial.number % 7 == 0:
            subprocess.Popen(["sleep", "60"], start_new_session=True)
        checkpoint = trial.dir / "checkpoint"  # even trials go on from theirs, and odd ones start over
        first = int(checkpoint.read_text()) if trial.number % 2 == 0 and checkpoint.exists() else 0
        for step in range(first, 4):
            time.sleep(0.005 * y)
            yield (x - 0.3) ** 2 + y + trial.seed % 7 / 100 + [3, 0, 2, 1][step] if trial.number % 11 != 5 else None
            (trial.dir / "draft").write_text(str(step + 1))
            (trial.dir / "draft").rename(checkpoint)
"""
TRIALS = 120


def essence(trials):
    return [(trial["number"], trial["status"], trial["params"], trial["value"], trial.get("curve")) for trial in trials]


def torment(project, rng, tally):
    """Kill and resume one run until it ends by itself."""
    kept, calls_when_kept, stalls = {}, {}, 0
    while True:
        calls, run = len(project.lines("calls")), project.start()
        if rng.random() < 0.8:  # most kills land among the trials, and the rest during start-up
            wait_until(lambda run=run, calls=calls: run.poll() is not None or len(project.lines("calls")) > calls)
        time.sleep(rng.uniform(0, 0.25) * (1 + stalls))  # longer where a slow machine gets nowhere
        run.kill()
        status = run.wait()
        assert status in (0, -9), (project / "out.txt").read_text()
        wait_until(lambda: not project.processes(), 10)
        if (project / "results.json").exists():
            assert project.log["format"] == 1
            now = {trial.number: trial for trial in hptune.load(project / "results.json").trials}
            assert all(now.get(number) == trial for number, trial in kept.items()), "a finished trial was lost"
            stalls = stalls + 1 if len(now) == len(kept) else 0
            ran, kept = Counter(map(int, project.lines("calls"))), now
            assert len(ran.keys() - now.keys()) <= project.log["experiment"]["workers"], "a finished trial is missing"
            assert all(calls_when_kept.setdefault(n, ran[n]) == ran[n] for n in now), "a finished trial ran again"
        if status == 0:
            return
        tally["kills"] += 1


def campaign(folder, kills):
    rng, tally = random.Random(0), Counter()
    for run in count():
        if tally["kills"] >= kills:
            return dict(tally)
        name, workers = list(STRATEGIES)[run % len(STRATEGIES)], 1 + run % 4
        project = Project(folder / str(run))
        strategy = {"name": name, "points": 20} if name == "grid" else name
        keys = [{"repeats": "auto"}, {"early_stopping": {"max_steps": 4}}, {"repeats": 2}, {}, {"score": "best"}][
            run % 5
        ]
        project.experiment(
            OBJECTIVE, space={"x": UNIT, "y": UNIT}, strategy=strategy, workers=workers, budget=TRIALS, **keys
        )
        torment(project, rng, tally)
        trials = essence(project.trials)
        assert [trial[0] for trial in trials] == list(range(TRIALS))
        assert len({str([t["params"], t.get("repeat"), t.get("held_out")]) for t in project.trials}) == TRIALS
        for curve in (trial["curve"] for trial in project.trials if trial["status"] == "ok"):
            assert [round(value - curve[-1] + 1) for value in curve] == [3, 0, 2, 1], "a step was lost or doubled"
        if workers == 1:
            project.run("--restart")
            assert essence(project.trials) == trials, "the result differs from an undisturbed run's"
            tally["compared with an undisturbed run"] += 1
        tally["runs"] += 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("No fault found:", campaign(Path(scratch), kills=1000))
