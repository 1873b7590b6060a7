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


def test_lightnings_bar_gives_one_step_and_the_note_has_the_file_that_fixes_it(replay):
    _, outcome = replayed(replay, "Lightning", file=None, max_steps=10)
    assert len(outcome.curve) == 1 and "Early stopping cannot work" in outcome.notes[0]
    assert "metrics: {file: '{trial.dir}/lightning_logs/version_*/metrics.csv'}" in outcome.notes[0]
