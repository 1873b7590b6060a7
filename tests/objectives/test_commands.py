import shlex
import subprocess
import sys

import pytest

from hptune.objectives.parsing import Lines, Parser
from hptune.objectives.reporter import TrialError
from tests.support import wait_until

PYTHON = shlex.quote(sys.executable)


def parse(output, metric="loss"):
    parser, lines, steps = Parser(metric, [metric]), Lines(), []
    for chunk in [*(output[i : i + 7].encode() for i in range(0, len(output), 7)), b""]:
        steps += [parser.step for line in lines.feed(chunk) if parser.feed(line)]
    return [result] if (result := parser.finish(bare=True)) else steps


@pytest.mark.parametrize(
    ("output", "losses"),
    [
        ("epoch 1: train_loss=9 val/loss=8 loss=1e-3, acc: 0.5\n", [0.001]),
        ("loss: 3\r\nloss = -2.5.\r\n", [3, -2.5]),
        ("\x1b[32mloss\x1b[0m=tensor(0.5)\n{'loss': 0.25}", [0.5, 0.25]),
        ("loss=9\rloss=8\rloss=7\nloss=6\n", [7, 6]),
        ('{"loss": 2}\nloss=9\n{"other": 1}\n{"loss": 1}\n7\n', [2, 1]),
        ("3\nstarting\n0.75\n\n", [0.75]),
        ("loss=2\n5\n", [2]),
    ],
)
def test_what_counts_as_a_step(output, losses):
    assert [step["loss"] for step in parse(output)] == losses


def test_other_metrics_join_their_own_step():
    steps = parse("lr=1\nloss=5\nacc=10\nlr=2\nloss=4\nacc=20\nsize=7\n")
    assert steps == [{"lr": 1, "loss": 5, "acc": 10}, {"lr": 2, "loss": 4, "acc": 20, "size": 7}]


@pytest.mark.parametrize("output", ["loss=0,93", "loss=1,000", "train loss: 1 val loss: 2", "7\ndone", "best_loss=1"])
def test_unclear_output_is_never_guessed_at(output):
    with pytest.raises(TrialError):
        parse(output)


def test_an_existing_script_is_tuned_unchanged_and_best_reruns_it(anywhere):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--name")
        parser.add_argument("--amp", action="store_true")
        options = parser.parse_args()
        for epoch in (2, 1):
            print(f"epoch {epoch}: loss={epoch * len(options.name) - options.amp}")
    """
    space = {"name": ["a $b", "it's long"], "amp": [True, False]}
    anywhere.tune(script, command=f"{PYTHON} train.py {{switches}}", space=space, budget=4)
    assert (anywhere.best()["params"], anywhere.best()["curve"]) == ({"name": "a $b", "amp": True}, [7, 3])
    line = anywhere.cli("best", "results.json").stdout.partition("Command: ")[2]
    assert subprocess.check_output(line, shell=True, cwd=anywhere.folder, text=True).endswith("loss=3\n")


def test_a_params_file_and_the_trials_folder(project):
    script = "import json, os, sys\nprint(json.load(open(sys.argv[1]))['x'] + os.path.isdir(sys.argv[2]))"
    (trial,) = project.tune(
        script, command=[sys.executable, "train.py", "{params_file}", "{trial.dir}"], space={"x": 4}
    )
    assert trial["value"] == 5


def test_failing_commands(anywhere):
    script = """
        case $1 in
          status) echo loss=0; echo 'out of memory' >&2; exit 3;;
          silent) echo accuracy=1; echo loss=1 >&2;;
          hang) sleep 600 & sleep 600;;
          leaves) sleep 600 & echo loss=1;;
        esac
    """
    anywhere.write("t.sh", script)
    trials = anywhere.tune(
        command="sh t.sh {x}", space={"x": ["status", "silent", "hang", "leaves"]}, budget=4, timeout=3
    )
    by_name = {trial["params"]["x"]: trial for trial in trials}
    assert by_name["status"]["error"] == "the command exited with status 3\nout of memory"
    assert "output: accuracy" in by_name["silent"]["error"] and "not count: loss" in by_name["silent"]["error"]
    assert (by_name["hang"]["status"], by_name["leaves"]["value"]) == ("timeout", 1)
    wait_until(lambda: not anywhere.processes(), 10)
