"""The recipes in the docs, on output that `python -m trainers.check --record` recorded from the real libraries."""

import json

import pytest

from trainers.recipes import SCRIPTS, recipe, recording


def replayed(replay, title, **keys):
    recorded, experiment = json.loads(recording(title).read_text()), recipe(title)
    (replay.folder / "recorded.txt").write_text("".join(recorded["files"].values()))
    paths = [name.replace("alone/", "{trial.dir}/") for name in recorded["files"]]
    script = "".join(f"mkdir -p $(dirname {path}); cp recorded.txt {path};" for path in paths)
    metric = experiment.get("minimize") or experiment["maximize"]
    keys = {"metric": metric, "script": script, **experiment.get("metrics", {}), **keys}
    return recorded, replay(recorded["stdout"], recorded["stderr"], **{k: v for k, v in keys.items() if v})


@pytest.mark.parametrize("title", [title for title in SCRIPTS if "TensorBoard" not in title])
def test_a_recipe_reads_what_the_library_computed(replay, title):
    recorded, outcome = replayed(replay, title)
    assert not outcome.error, outcome.error
    read = outcome.curve or [outcome.metrics[recipe(title)["maximize"]]]
    assert len(read) == recorded["steps"]
    tolerance = SCRIPTS[title].tolerance
    assert read[-len(recorded["computed"]) :] == pytest.approx(recorded["computed"], rel=tolerance, abs=tolerance)


def test_lightnings_wrapped_bar_agrees_with_its_file_which_has_every_step(replay):
    recorded, outcome = replayed(replay, "Lightning", file=None, max_steps=10)
    assert outcome.curve == recorded["computed"] and "It agrees with: val_loss: 0.491" in outcome.notes[0]
