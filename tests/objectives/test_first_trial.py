"""What a run says after its first trial, and how it goes on once the experiment is fixed."""

import json
import re

import pytest

from hptune.errors import InputError
from hptune.experiment.loading import load_experiment

PHASES = "echo $1 >> ran.txt; for i in 3 2; do echo train Loss: 0.$1; echo val Loss: $i.$1 >&${2:-1}; done"


def tune(project, script=None, status=0, **keys):
    if script:
        project.write("t.sh", script)
    keys = {
        "command": "sh t.sh {x}",
        "space": {"x": [1, 2, 3]},
        "strategy": {"name": "grid", "order": "lexicographic"},
    } | keys
    return project.tune(status=status, **keys)


def test_an_ambiguous_first_trial_stops_the_run_and_is_read_again_once_fixed(anywhere):
    assert not tune(anywhere, f"sleep 0.3; {PHASES}", status=2, minimize="Loss")
    assert "val Loss: 2.1" in anywhere.last.stderr and "minimize: val Loss" in anywhere.last.stderr
    trials = tune(anywhere, minimize="val Loss")
    assert [trial["curve"] for trial in trials] == [[3.1, 2.1], [3.2, 2.2], [3.3, 2.3]]
    assert anywhere.lines("ran.txt") == ["1", "2", "3"] and trials[0]["seconds"] >= 0.3
    assert "Trial 0 gave val Loss = 2.1 in standard output (the last of 2 steps)" in anywhere.last.stderr
    assert "Read from: val Loss: 2.2" in anywhere.cli("show", "results.json", 1).stdout
    assert [path.name for path in (anywhere / "results.trials/0").iterdir()] == ["output.log"]


def test_a_missing_metric_names_the_file_that_has_it_and_the_file_is_read_without_training(project):
    project.write("log.csv", "epoch,loss\n0,0.01\n")
    tune(project, "echo $1 >> ran.txt; echo acc=1; echo 0,$1 >> log.csv", status=2)
    assert "standard output: acc" in project.last.stderr and "metrics: {file: log.csv}" in project.last.stderr
    tune(project, status=2, metrics={"file": "typo.csv"})
    trials = tune(project, metrics={"file": "log.csv"}, score="best")
    assert [trial["value"] for trial in trials] == [1, 2, 3] and project.lines("ran.txt") == ["1", "2", "3"]


def test_a_file_that_has_changed_since_is_written_anew(project):
    tune(project, "echo $1 >> ran.txt; printf 'loss\\n%s\\n' $1 > log.csv", status=2)
    project.write("log.csv", "loss\n0\n")
    assert [trial["value"] for trial in tune(project, metrics={"file": "log.csv"})] == [1, 2, 3]


def test_a_metrics_file_is_no_input_though_the_first_trial_leaves_it_the_same(project):
    project.write("m.json", '{"loss": 1}\n')
    trials = tune(project, """echo '{"loss": '$1} > m.json""", metrics={"file": "m.json"})
    assert [trial["value"] for trial in trials] == [1, 2, 3]


def test_a_fixed_script_runs_again(project):
    tune(project, PHASES, status=2, minimize="Loss")
    project.write("t.sh", "echo Loss=$1")
    project.run("--resume")
    assert [trial["value"] for trial in project.trials] == [1, 2, 3]


def test_a_first_trial_that_alone_lacks_the_metric_fails_when_the_run_is_repeated(project):
    tune(project, "echo $1 >> ran.txt; [ $1 = 2 ] && echo loss=2; true", status=2)
    assert [trial["status"] for trial in tune(project)] == ["failed", "ok", "failed"]
    assert project.lines("ran.txt") == ["1", "2", "3"]


@pytest.mark.parametrize(
    "script", ["[ $1 = 1 ] || { sleep 0.5; echo loss=$1; }", "[ $1 = 1 ] && sleep 1 || echo loss=$1"]
)
def test_another_workers_success_shows_that_the_trial_alone_lacks_the_metric(project, script):
    trials = tune(project, script, workers=2)
    assert [trial["status"] for trial in trials] == ["failed", "ok", "ok"]


@pytest.mark.parametrize("workers", [1, 3])
def test_times_in_several_units_are_refused_or_read_as_seconds(project, workers):
    keys = {"minimize": "time", "space": {"x": ["1m5s", "1.2s", "950ms"]}, "workers": workers}
    tune(project, "echo time=$1", status=2, **keys)
    assert "the unit of 'time'" in project.last.stderr
    project.experiment(command="sh t.sh {x}", metrics={"pattern": r"time=(?P<time>\S+)"}, **keys)
    project.run("--restart")
    assert sorted(trial["value"] for trial in project.trials) == pytest.approx([0.95, 1.2, 65])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": {"line": "a"}}, "Did you mean 'lines'"),
        ({"metrics": {"pick": {"los": "wandb"}}}, "Did you mean 'loss'"),
        ({"metrics": ["loss"]}, "goes under minimize"),
        ({"metrics": {"pattern": "("}}, "not a regular expression"),
        ({"metrics": {"pattern": r"(\d+)"}}, "no named group"),
        ({"metrics": {"pattern": r"(?P<los>\d+)"}}, "(?P<loss>...)"),
        ({"metrics": {"file": "{trial.folder}/m.csv"}}, "Did you mean 'trial.dir'"),
        ({"metrics": {"file": "m.csv"}, "workers": 2}, "read each other's results"),
    ],
)
def test_bad_metrics_keys_are_refused_before_any_trial(project, keys, message):
    project.experiment(**{"command": "echo {x}"} | keys)
    with pytest.raises(InputError, match=re.escape(message)):
        load_experiment(project / "experiment.yaml")


def test_trials_that_gave_one_step_stand_once_the_file_is_named_and_set_no_limits(project):
    project.write("t.sh", "echo $1 >> calls; echo loss 9 10 9 9 9 9 9 $1 | xargs -n 1 > m.csv; echo loss=$1")
    keys = {
        "command": "sh t.sh {x} {trial.dir}",
        "space": {"x": [2, 1]},
        "start": {"x": 2},
        "early_stopping": {"max_steps": 8},
    }
    project.tune(budget=1, **keys)
    assert "run with --resume" in project.last.stderr
    project.experiment(metrics={"file": "m.csv"}, **keys)
    project.run("--resume")
    assert (project.lines("calls"), project.best()["value"]) == (["2", "1"], 1)


def as_an_earlier_release_left_it(project, form):
    log = project.log
    log["state"] |= {"form": form, "folder": None}
    project.write("results.json", json.dumps(log))


@pytest.mark.parametrize("form", [None, {"channel": "standard output", "units": {"loss": ""}}])
def test_an_earlier_releases_log_goes_on_being_read_as_it_was(project, form):
    script = "printf 'loss\\n%s\\n' $1.004 > $2/m.csv; echo loss=$1.00"
    assert tune(project, script, command="sh t.sh {x} {trial.dir}", budget=1)[0]["value"] == 1.004
    as_an_earlier_release_left_it(project, form)
    project.run("--budget", 2)
    project.run("--budget", 3, "--resume")
    assert [trial["value"] for trial in project.trials[1:]] == [2, 3]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo val loss=$1 >&2; echo 12.5", "read from standard output, and this one from standard error"),
        ("echo loss: $1/200", "misread numbers such as 158/200"),
    ],
)
def test_a_reading_that_differs_from_an_earlier_releases_never_joins_its_log(project, script, said):
    tune(project, script, budget=1)
    as_an_earlier_release_left_it(project, {"channel": "standard output", "passed_over": ["standard error: val"]})
    for option in ([], ["--resume"]):
        assert said in project.run("--budget", 3, *option, status=2).stderr and len(project.trials) == 1
    project.run("--budget", 3, "--retune", "--strategy", "bayes")


def test_an_earlier_releases_bare_numbers_go_on_where_a_file_has_the_same_value(project):
    tune(project, """echo '{"loss": '$1} > $2/m.json; echo $1""", command="sh t.sh {x} {trial.dir}", budget=1)
    as_an_earlier_release_left_it(project, {"channel": "standard output"})
    project.run("--budget", 3)
    assert [trial["value"] for trial in project.trials] == [1, 2, 3]
