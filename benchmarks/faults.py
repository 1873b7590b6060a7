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
        # A third of the trials start over, a third go on, and a third go back to their last even step.
        checkpoint, manner = trial.dir / "checkpoint", trial.number % 3
        first = int(checkpoint.read_text()) if manner and checkpoint.exists() else 0
        for step in range(first - first % 2 if manner == 2 else first, 6):
            time.sleep(0.025)
            if trial.number % 11 == 5:
                raise ValueError("diverged")
            loss = (x - 0.3) ** 2 + y + trial.seed % 7 / 100 + [5, 0, 3, 4, 2, 1][step]
            if trial.number % 2:
                trial.report(loss, step=step)
            else:
                trial.report({"loss": loss, "epoch": step})
            (trial.dir / "draft").write_text(str(step + 1))
            (trial.dir / "draft").rename(checkpoint)
        (trial.dir / "model").write_text(str(x))
"""
KEEP = 3
FEATURES = [
    {"early_stopping": {"max_steps": 6}},
    {"repeats": "auto"},
    {"repeats": 2},
    {"score": "mean"},
    {"score": "best"},
]


def essence(trials):
    return [(trial["number"], trial["status"], trial["params"], trial["value"], trial.get("curve")) for trial in trials]


def torment(project, rng, tally):
    """Kill and resume one run until it ends by itself."""
    kept, calls_when_kept, stalls = {}, {}, 0
    while True:
        calls, run = len(project.lines("calls")), project.start()
        if rng.random() < 0.8:  # most kills land among the trials, and the rest during start-up
            wait_until(lambda run=run, calls=calls: run.poll() is not None or len(project.lines("calls")) > calls)
        time.sleep(rng.uniform(0, 0.4) * (1 + stalls))  # longer where a slow machine gets nowhere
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


def campaign(folder, kills, budget=60):
    rng, tally = random.Random(0), Counter()
    for run in count():
        if tally["kills"] >= kills:
            return dict(tally)
        name, workers = list(STRATEGIES)[run % len(STRATEGIES)], 1 + run % 4
        project = Project(folder / str(run))
        strategy = {"name": name, "points": 20} if name == "grid" else name
        keys = FEATURES[run % len(FEATURES)] | {"strategy": strategy, "workers": workers, "keep": KEEP}
        project.experiment(OBJECTIVE, space={"x": UNIT, "y": UNIT}, budget=budget, **keys)
        torment(project, rng, tally)
        trials = essence(project.trials)
        assert [trial[0] for trial in trials] == list(range(budget))
        assert len({str([t["params"], t.get("repeat"), t.get("held_out")]) for t in project.trials}) == budget
        for curve in (trial["curve"] for trial in project.trials if trial["status"] == "ok"):
            assert [round(value - curve[-1] + 1) for value in curve] == [5, 0, 3, 4, 2, 1], "a step was lost or doubled"
            tally["curves checked"] += 1
        for trial in hptune.load(project / "results.json").ranked[:KEEP]:
            assert (trial.dir / "model").exists(), "the model of one of the best was deleted"
        if workers == 1:
            project.run("--restart")
            assert essence(project.trials) == trials, "the result differs from an undisturbed run's"
            tally["compared with an undisturbed run"] += 1
        tally["runs"] += 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("No fault found:", campaign(Path(scratch), kills=1000))
