"""A command that is interrupted gives what an unbroken one gives, wherever its metrics are."""

import sys
import textwrap

import pytest

from tests.objectives.test_trackers import WANDB

LOSSES = [0.51234, 0.11234, 0.31234, 0.41234, 0.61234]
PROLOGUE = f"""
import json, os, sys
from pathlib import Path
from wandb.sdk.wandb_run import Run
L, folder, x = {LOSSES}, Path(sys.argv[1]), sys.argv[2]
start = int((folder / "saved").read_text()) if (folder / "saved").exists() else 0
def epochs():
    for e in range(start, 5):
        yield e
        (folder / "saved").write_text(str(e + 1))
        if os.path.exists(mark := f".break-{{x}}-{{e}}"):
            os.remove(mark)
            os.kill(os.getpid(), 15)
def row(**cells):
    with open(folder / "m.csv", "a") as file:
        file.write("" if file.tell() else ",".join(cells) + "\\n")
        print(*cells.values(), sep=",", file=file)
"""
PRINTS = "for e in epochs(): print(f'epoch {e} loss={L[e]}')\n"
SCRIPTS = {
    "only a file": ("for e in epochs(): row(epoch=e, loss=L[e])", {}),
    "a picked series": (
        "for e in epochs(): row(epoch=e, split='train', loss=0); row(epoch=e, split='val', loss=L[e])",
        {"metrics": {"file": "{trial.dir}/m.csv", "pick": {"loss": "the file: val"}}},
    ),
    "a closing best": (PRINTS + "print(f'Best loss={min(L)}')", {}),
    "a loaded checkpoint": ("if start: print(f'Loaded a checkpoint with loss={L[start - 1]}')\n" + PRINTS, {}),
    "a new best first": (
        """
        for e in epochs():
            if L[e] == min(L[: e + 1]):
                print(f'New best at epoch {e}: loss={L[e]}')
            print(f'epoch {e} loss={L[e]}')
        """,
        {},
    ),
    "a file at the end": (PRINTS + "json.dump({'size': 3}, open(folder / 'b.json', 'w'))", {"require": "size < 4"}),
    "a line at the start": ("if not start: print('size=3')\n" + PRINTS, {"require": "size < 4"}),
    "a line at the end": (PRINTS + "print('size=3')", {"require": "size < 4"}),
    "a tracker after lines": (
        "print('size=3'); run = Run()\nfor e in epochs(): print(f'loss={L[e]:.2f}'); run.log({'loss': L[e]}, e + 1)",
        {"require": "size < 4"},
    ),
    "a test run": (
        "run = Run()\nfor e in epochs(): run.log({'loss': L[e]}, e + 1)\nRun().log({'loss': 0})",
        {"metrics": {"pick": {"loss": "wandb"}}},
    ),
}


def tune(project, script, breaks=(), **keys):
    if script:
        project.write("wandb/sdk/wandb_run.py", WANDB)
    for trial, epoch in breaks:
        project.write(f".break-{trial}-{epoch}", "")
    keys = {"space": {"x": [0, 1]}, "start": {"x": 0}, "score": "best"} | keys
    command = f"{sys.executable} train.py {{trial.dir}} {{x}}"
    return project.tune(script and PROLOGUE + textwrap.dedent(script), command=command, **keys)


@pytest.mark.parametrize("epoch", [2, 4], ids=["halfway", "after its last step"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_the_first_trial_and_a_later_one(project, name, epoch):
    script, keys = SCRIPTS[name]
    trials = tune(project, script, [(0, epoch), (1, epoch)], **keys)
    assert [(t["value"], t["curve"], t.get("unranked")) for t in trials] == [(min(LOSSES), LOSSES, None)] * 2
    assert not list(project.folder.glob(".break-*"))


def test_an_interrupted_first_trial_does_not_leave_the_others_rounded(project):
    script = "for e in epochs(): print(f'epoch {e} loss={L[e]:.2f}'); row(epoch=e, loss=L[e])"
    assert [trial["value"] for trial in tune(project, script, [(0, 2)])] == [0.11, min(LOSSES)]


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_stop_to_ask_loses_no_step_of_an_earlier_attempt(project, is_saved_again):
    script = PRINTS + "print('test loss=0.01')"
    assert not tune(project, script, [(0, 2)], status=2)
    pick = {"pick": {"loss": "standard output: epoch"}}
    assert tune(project, script if is_saved_again else None, metrics=pick)[0]["curve"] == LOSSES
    assert any(project.folder.rglob("0.attempt-1")) == is_saved_again


@pytest.mark.parametrize("logs", ["row(epoch=e, loss=L[e])", "run.log({'loss': L[e]})"])
def test_a_required_metric_from_another_source_pairs_up_with_its_own_step(project, logs):
    script = f"run = Run()\nfor e in epochs(): print(f'acc={{e / 10}}'); {logs}"
    assert [trial["metrics"]["acc"] for trial in tune(project, script, require="acc < 1")] == [0.1, 0.1]


def test_metrics_that_cannot_be_paired_stop_the_run(project):
    tune(project, "print('acc=1\\nacc=2')\nfor e in epochs(): row(epoch=e, loss=L[e])", require="acc < 9", status=2)
    assert "cannot be paired" in project.last.stderr
