import json
import shutil

import pytest

from benchmarks.faults import campaign
from tests.support import UNIT, wait_until

CODE = "import helper\ndef f(x, **rest):\n    import lazy\n    return dict(loss=x, other=-x)\ndef load(): pass"


@pytest.fixture
def tuned(project):
    project.write("helper.py", "")
    project.write("lazy.py", "")
    project.tune(CODE)
    return project


def test_a_spent_budget_says_how_to_go_on(tuned):
    before = tuned.trials
    assert "--budget 6" in tuned.run().stderr
    assert tuned.trials == before


@pytest.mark.parametrize(
    ("keys", "edited", "said"),
    [
        ({}, "train.py", "train.py changed"),
        ({}, "helper.py", "helper.py changed"),
        ({}, "lazy.py", "lazy.py changed"),
        ({"args": {"n": 1}}, None, "args changed"),
        ({"setup": "train.load"}, None, "setup changed"),
        ({"minimize": "other"}, None, "the metric changed"),
    ],
)
def test_a_change_that_may_alter_values_needs_a_decision(tuned, keys, edited, said):
    before = (tuned / "results.json").read_bytes()
    tuned.experiment(budget=5, **keys)
    if edited:
        tuned.write(edited, (tuned / edited).read_text() + "\nedited = True")
    message = tuned.run(status=2).stderr
    assert all(word in message for word in (said, "--resume", "--restart", "--output"))
    assert (tuned / "results.json").read_bytes() == before
    tuned.run("--resume")
    tuned.run("--budget", 6)
    metric = keys.get("minimize", "loss")
    assert len(tuned.trials) == 6 and all(trial["value"] == trial["metrics"][metric] for trial in tuned.trials)


def test_another_experiment_file_needs_a_decision_but_a_moved_project_does_not(tuned):
    shutil.copy(tuned / "experiment.yaml", tuned / "other.yaml")
    assert "another experiment file" in tuned.cli("run", "other.yaml", status=2).stderr
    tuned.folder = tuned.folder.rename(tuned.folder.with_name("moved"))
    tuned.write("unrelated.py", "")
    assert len(tuned.tune(budget=4)) == 4


def test_a_commands_script_is_guarded_but_not_its_output(project):
    project.write("t.sh", "echo $1 >> out.txt; echo $1")
    project.write("out.txt", "")
    project.tune(command="sh t.sh {x} out.txt")
    project.run("--budget", 4)
    project.write("t.sh", "echo 'echo 1' > t.sh; echo 2")
    assert "t.sh changed" in project.run("--budget", 5, status=2).stderr
    assert "changed during the run" in project.run("--budget", 9, "--resume", status=2).stderr
    assert [trial["value"] for trial in project.trials[4:]] == [2]


def test_a_restart_backs_everything_up(project):
    first = project.tune("def f(x):\n    print(x)\n    return x")
    project.run("--restart", "--seed", 1, "--budget", 1)
    project.run("--restart")
    backup = project / "results.backup-1"
    assert sorted(path.name for path in backup.iterdir()) == ["results.csv", "results.json", "results.trials"]
    assert json.loads((backup / "results.json").read_text())["trials"] == first
    assert (project / "results.backup-2").is_dir() and len(project.lines("results.trials/0/output.log")) == 1


def test_a_log_without_a_success_restarts_by_itself(project):
    project.tune("def f(x): return 1 / 0", status=1)
    assert [trial["status"] for trial in project.tune("def f(x): return x")] == ["ok"] * 3


def test_a_changed_space_keeps_earlier_trials(project):
    code = "def f(x, y=0): return x + y"
    project.tune(code, space={"x": [1, 2, 3]}, strategy="bayes")
    trials = project.tune(space={"x": [2, 3, 4]}, strategy="bayes", budget=9)
    assert sorted(trial["value"] for trial in trials) == [1, 2, 3, 4]
    assert project.best()["value"] == 2 and "1 trial outside the present space" in project.last.stdout
    project.tune(space={"x": [1, 2], "y": [5, 6]}, strategy="genetic", budget=9)
    assert project.best()["params"] == {"x": 1} and len(project.trials) == 8


@pytest.mark.parametrize("strategy", ["bayes", "genetic", "coordinate"])
def test_earlier_trials_inform_another_strategy(project, strategy):
    project.tune("def f(x, y, z=0): return (x - 0.8) ** 2 + (y - 0.8) ** 2", space={"x": UNIT, "y": UNIT}, budget=60)
    trials = project.tune(space={"x": UNIT, "y": UNIT, "z": [0, 1]}, strategy=strategy, budget=64)
    assert min(trial["value"] for trial in trials[60:]) < 0.05


CHECKPOINTS = """
    import os, time
    def f(x, trial):
        resumed = (trial.dir / "checkpoint").exists()
        (trial.dir / "checkpoint").touch()
        while trial.number == 2 and not os.path.exists("go"):
            print("waiting")
            time.sleep(0.05)
        return dict(loss=x, resumed=resumed)
"""


def test_a_live_run_can_be_read_but_not_joined_and_a_kill_loses_nothing(project):
    project.experiment(CHECKPOINTS, budget=4)
    run = project.start()
    wait_until(lambda: project.lines(".results.json.work/worker-0.log"))
    assert len(project.best("--top", 9)) == 2
    assert "in progress" in (shown := project.cli("show", "results.json").stdout) and "Running: 2" in shown
    assert "waiting" in project.cli("show", "results.json", 2).stdout
    assert "Another run" in project.run("--restart", status=2).stderr
    run.kill()
    run.wait()
    assert "Interrupted" in project.cli("show", "results.json").stdout
    project.write("go", "")
    project.run()
    assert [trial["metrics"]["resumed"] for trial in project.trials] == [False, False, True, False]
    assert project.log["running"] == [] and not (project / "results.json.journal").exists()


def test_an_interrupted_trial_outside_a_new_space_does_not_lend_its_folder(project):
    project.experiment(CHECKPOINTS, budget=4)
    run = project.start()
    wait_until((project / "results.trials/2/checkpoint").exists)
    run.terminate()
    run.wait()
    project.write("go", "")
    trials = project.tune(space={"x": [5, 6]}, budget=4)
    assert [(t["number"], t["metrics"]["resumed"]) for t in trials] == [(n, False) for n in range(4)]


def test_kills_at_random_moments(tmp_path):
    assert campaign(tmp_path, kills=8, budget=12)["kills"] >= 8
