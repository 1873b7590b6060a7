"""Random sequences of ask, step, crash, resume, edit and tell, on real files and without a process."""

import os
import random
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from hptune.errors import InputError
from hptune.experiment.loading import load_experiment
from hptune.inputs import tracker
from hptune.inputs.observation import Observation
from hptune.inputs.observer.hptune_observer import stamp
from hptune.objectives.reporter import Reporter, StopTrial
from hptune.storage.lock import Lock
from hptune.storage.log import Event
from hptune.storage.results import Results
from hptune.storage.versions import Fingerprint
from hptune.study.resume import IfExists, PendingStudy, files_of
from tests.support import UNIT

STEPS = 6
REAL, TOY = 0, -100  # what the data adds to every loss. So a single step on the toy data would win


def true_curve(params, data=REAL):
    return [data + params["x"] + params["y"] + [5, 1, 3, 2, 0.5, 0.7][step] / 4 for step in range(STEPS)]


class Attempt:
    """Stands in for a worker. It reads the data as it starts, and saves a checkpoint after each step."""

    def __init__(self, study, task, rng):
        self.task, self._checkpoint = task, study.job.folder(task.number) / "checkpoint"
        self._checkpoint.parent.mkdir(parents=True, exist_ok=True)
        self.reporter = Reporter(study.job, task, lambda steps: study.storage.record(Event(steps=steps)))
        with suppress(StopTrial):
            self.reporter.begin()
        data = Path("data.txt").absolute()
        self._seen = Observation(read={str(data): Fingerprint(stamp(data.stat()))})
        self._curve = true_curve(task.params, int(data.read_text()))
        saved = int(self._checkpoint.read_text()) if self._checkpoint.exists() else 0
        self._next = rng.choice([0, saved // 2, saved])

    @property
    def is_over(self):
        return self._next == STEPS or self.reporter.stopped

    def step(self):
        with suppress(StopTrial):
            self.reporter.report({"loss": self._curve[self._next]}, number=self._next)
            self._next += 1
            self._checkpoint.write_text(str(self._next))

    def outcome(self):
        outcome = self.reporter.finish()
        self.reporter.close()
        outcome.observation = self._seen
        return outcome


class Search:
    def __init__(self, rng, **keys):
        keys |= {"command": "train {x} {y} data.txt", "minimize": "loss"}
        self.rng, self.experiment = rng, load_experiment(keys)
        self.files, self._edits = files_of(self.experiment), count(1)
        self.files.make_scratch()
        self.lock = Lock(self.files.scratch, self.files.name)
        self.study, self.attempts = None, []
        self.edit(REAL)

    def edit(self, data):
        """Each edit gives the file another time, since the clock may not have moved."""
        self.data = data
        Path("data.txt").write_text(f"{data}")
        os.utime("data.txt", ns=(0, next(self._edits)))

    def resume(self):
        self.lock.hold()
        self.study = PendingStudy(self.experiment, self.files, self.lock, IfExists.RESUME_IF_UNCHANGED).commit(str)
        self.study.storage.save()

    def crash(self):
        for attempt in self.attempts:
            attempt.reporter.close()
        self.study.storage.close()
        self.lock.release()
        self.study, self.attempts = None, []

    def ask(self):
        if len(self.attempts) < self.experiment.workers and (trial := self.study.propose(not self.attempts)):
            self.attempts.append(Attempt(self.study, self.study.start(trial), self.rng))

    def advance(self):
        """Step or tell."""
        if self.attempts and (attempt := self.rng.choice(self.attempts)).is_over:
            self.attempts.remove(attempt)
            self.study.tell(attempt.outcome())
        elif self.attempts:
            attempt.step()

    def finish(self, trials=None):
        """Run undisturbed, to the end or until so many trials have finished."""
        while len(self.study.log.trials) != trials:
            self.ask()
            if not self.attempts:
                self.study.end_run()
                self.study.storage.save(last=True)
                self.crash()
                return Results.read(self.files.log)
            self.advance()
        return None

    def live_through(self, events, may_edit):
        for _ in range(events):
            chance = self.rng.random()
            if not self.study and self.data == TOY:
                with pytest.raises(InputError, match=r"data\.txt changed"):
                    self.resume()
                self.edit(REAL)
            elif not self.study:
                self.resume()
            elif chance < 0.06:
                self.crash()
            elif chance < 0.12 and may_edit:
                self.edit(TOY if self.data == REAL else REAL)
            elif chance < 0.4:
                self.ask()
            else:
                self.advance()
            if self.study:
                self.study.poll_inputs()
        if self.study:
            self.crash()
        self.edit(REAL)
        self.resume()
        return self.finish()


@pytest.fixture(autouse=True)
def quick_and_repeatable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda file: None)
    monkeypatch.setattr(tracker, "CHECK_SHARE", 1e9)
    monkeypatch.setattr(tracker, "POLL_SHARE", 1e9)


def essence(results):
    return [(t.number, t.params, t.status, t.value, t.curve, t.step_numbers, t.best_step) for t in results.trials]


@pytest.mark.parametrize("seed", range(24))
def test_an_interrupted_search_ends_as_an_unbroken_one(seed):
    rng = random.Random(seed)
    keys = {
        "space": {"x": UNIT, "y": [0, 1, 2]},
        "strategy": rng.choice(["bayes", "random", "genetic", "coordinate"]),
        "score": rng.choice(["last", "best", "mean", {"last": 2}]),
        "workers": rng.choice([1, 1, 3]),
        "reproducible": True,
        "budget": 12,
    } | rng.choice([{}, {"early_stopping": {"max_steps": STEPS}}, {"repeats": 2}])
    unbroken = Search(rng, output="unbroken.json", **keys)
    unbroken.resume()
    assert essence(unbroken.finish()) == essence(Search(rng, **keys).live_through(200, may_edit=False))


@pytest.mark.parametrize("seed", range(24))
def test_no_trial_of_another_version_ranks(seed):
    rng = random.Random(seed)
    space, score = {"x": [0, 0.1, 0.2, 0.3], "y": [0, 1, 2]}, rng.choice(["last", "best", "mean"])
    search = Search(rng, space=space, strategy="grid", score=score, workers=rng.choice([1, 3]), keep=2)
    search.resume()
    search.finish(trials=1)  # which shows that the data is an input
    results = search.live_through(250, may_edit=True)
    assert all(trial.curve == true_curve(trial.params) for trial in results.ranked)
    assert len({str(trial.params) for trial in results.ranked}) == len(results.ranked) == 12
    assert results.best.params == {"x": 0, "y": 0}
    assert all((trial.dir / "checkpoint").exists() for trial in results.ranked[:2])
