"""`metrics.file`: its formats, and that only what a trial wrote counts."""

import json
import sys

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from hptune.objectives.reading.files import Files
from tests.objectives.test_output import STRICT, fixes, values
from tests.support import wait_until


@pytest.fixture
def written(replay):
    def run(content, name="m.csv", append=False, **keys):
        (replay.folder / "new.txt").write_bytes(content.encode())
        return replay(script=f"cat new.txt {'>>' if append else '>'} {name}", **{"file": name} | keys)

    return run


@pytest.mark.parametrize(
    "content",
    [
        "epoch,train,loss\n0,9,\n0,,0.5\n1,8,\n1,,0.4\n2,7,\n",
        "\ufeffloss,epoch\r\n0.5,0\r\n\r\n0.4,1\r\n,\r\n",
        "     epoch,      loss\n         0,       0.5\n         1,       0.4",
        '#{"t_start": 1}\nnote,loss\n"a,\nb",0.5\nc,"0.4"\n',
        "epoch;loss\n0;0,5\n1;0,4\n",
        "epoch\tloss\n0\tNA\n1\t0.5\n2\t4e-1\n",
        "epoch,loss\n0,0.5\nloss,epoch\n0.4,1\n",
        '{"train": 9}\n{"loss": 0.5}\n\n{"loss": "0.4"}',
        '[\n{"loss": 0.5},\n{"loss": 0.4}\n]',
    ],
)
def test_a_row_with_the_metric_is_a_step(written, content):
    assert values(written(content)) == [0.5, 0.4]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_document_with_a_nested_metric(written, indent):
    outcome = written(json.dumps({"val": {"loss": 0.4}, "size": 3}, indent=indent), "m.json", metric="val.loss")
    assert (outcome.metrics["val.loss"], outcome.metrics["size"]) == (0.4, 3) and outcome.origin.startswith("m.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("epoch,loss\n0,0,5\n", "more cells than the header"),
        ("loss,loss\n1,2\n", "two columns"),
        ("epoch,loss\n0,0.5\n1,0.3\nmean,0.4\n", "2 quantities"),
        ('{"loss": 1}\n{"loss": 0.', "line 2"),
        ('{\n"loss": 1,', "not valid JSON"),
        ('{"loss": [0.5, 0.4]}', "not one number"),
        ("", "no number that reads as CSV"),
        ("epoch,val_loss\n0,1\n", "minimize: val_loss"),
    ],
)
def test_unclear_files_are_refused(written, content, cause):
    assert cause in written(content).refusal[0]


@pytest.mark.parametrize("last", ["nan", "NA", '"1,200"', "inf"])
def test_a_last_row_that_is_no_number_fails_the_trial(written, last):
    outcome = written(f"epoch,loss\n0,0.5\n1,{last}\n")
    assert outcome.status == "failed" and not outcome.refusal


def test_rows_of_two_phases_are_refused_with_yaml_that_picks_each(written):
    content = "phase,loss\nTrain,0.1\nVal,0.4\n"
    assert [values(written(content, **keys)) for keys in fixes(written(content))] == [[0.1], [0.4]]


def test_two_files_with_the_metric_are_refused(replay):
    script = "printf 'loss\\n1\\n' > fold1.csv; printf 'loss\\n2\\n' > fold2.csv"
    assert fixes(replay(script=script, file="*.csv")) == [{"file": "fold1.csv"}, {"file": "fold2.csv"}]


@pytest.mark.parametrize(
    ("old", "new", "append"),
    [
        ("loss\n0.1\n", "0.5\n0.4\n", True),
        ("loss\n0.1\n", "loss\n0.5\n0.4\n", True),
        ("loss\n0.1\n", "loss\n0.5\n0.4\n", False),
        ("loss\n0.5\n0.4\n", "loss\n0.5\n0.4\n", False),
        ("loss\n0\n", "loss\n0.5\n0.4\n", False),
        ('{"loss": 0.1}\n', '{"loss": 0.5}\n{"loss": 0.4}\n', True),
        ('[\n {"loss": 0.1}\n]', '[\n {"loss": 0.1},\n {"loss": 0.5},\n {"loss": 0.4}\n]', False),
    ],
)
def test_only_what_this_trial_wrote_counts(written, old, new, append):
    assert values(written(new, append=append, first=written(old))) == [0.5, 0.4]


def test_a_file_that_the_trial_left_alone_does_not_count(written, replay):
    first = written("loss\n0.1\n")
    assert "wrote no file" in replay(file="*.csv", first=first).error


def test_a_growing_file_stops_a_trial_also_when_a_column_is_added(written, replay):
    first = written("loss\n0\n0\n0\n0\n")
    script = "exec >log 2>&1; printf 'train\\n1\\n' > m.csv; sleep 0.1;"
    script += "printf 'loss,train\\n,1\\n5,\\n5,\\n5' > m.csv; sleep 60"
    outcome = replay(script=script, file="m.csv", first=first, rule=STRICT)
    assert (outcome.status, outcome.curve) == ("stopped", [5, 5])


def test_events_without_tensorboard_name_the_extra(written, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    assert "'tensorboard' extra" in written("x", "events.out.tfevents.1", file="events*").refusal[0]


@pytest.mark.parametrize(
    ("content", "losses"),
    [
        ("epoch,train,loss\n0,9,0.5\n1,8,0.4\n2,,\n3,,\n", None),
        ("epoch,train,loss\n0,9,0.5\n1,8,0.4\n2,8,\n", None),
        ("epoch,train,loss\n0,9,\n1,9,0.5\n2,8,\n3,8,0.4\n4,8,\n5,8,\n", None),
        ("epoch,train,loss\n0,9,\n1,9,0.5\n2,8,\n3,8,0.4\n4,8,\n", [0.5, 0.4]),  # evaluated every other epoch
        ("epoch,train,loss\n0,,0.5\n0,9,\n1,,0.4\n1,8,\n2,7,\n", [0.5, 0.4]),
    ],
)
def test_empty_cells_at_the_end_are_nan_unless_the_rows_are_of_another_kind(written, content, losses):
    outcome = written(content)
    assert values(outcome) == losses if losses else "not a finite number" in outcome.error


def test_transformers_state_gives_its_steps(written):
    history = [{"loss": 9, "step": 5}, {"eval_loss": 0.5, "epoch": 1.0, "step": 9}, {"eval_loss": 0.4, "epoch": 2.0}]
    outcome = written(json.dumps({"best_metric": 1, "log_history": history}, indent=2), "s.json", metric="eval_loss")
    assert (outcome.curve, outcome.step_numbers) == ([0.5, 0.4], [1, 2])


def test_events_are_read_in_both_styles_past_images_and_a_torn_end(replay):
    image = Summary.Value(tag="image", image=Summary.Image(encoded_image_string=bytes(100_000)))
    old_style = Summary(value=[Summary.Value(tag="loss", simple_value=0.1)])
    with (replay.folder / "events").open("wb") as file:
        for step, summary in enumerate([old_style, Summary(value=[image]), scalar_pb("loss", 0.3), old_style]):
            RecordWriter(file).write(Event(step=step, summary=summary).SerializeToString())
        file.truncate(file.tell() - 2)
    outcome = replay(script="cp events {trial.dir}/events.out.tfevents.1", file="{trial.dir}")
    assert (outcome.curve, outcome.step_numbers) == ([0.1, 0.3], [0, 2])


def test_reading_is_no_part_of_a_trials_time(written, monkeypatch):
    clock, read = [0], Files.read
    monkeypatch.setattr("time.perf_counter", lambda: 1 + clock[0])
    monkeypatch.setattr(Files, "read", lambda *arguments: clock.insert(0, 100) or read(*arguments))
    assert written("loss\n1\n").seconds == 0


IN_ITS_FOLDER = "printf 'epoch,loss\\n1,{}\\n2,{}\\n' > {{trial.dir}}/m.csv;"


def test_a_file_in_the_trials_folder_is_read_without_being_named(replay):
    others = """echo '{{"loss": "mse"}}' > {trial.dir}/config.json; echo '{{"loss' > {trial.dir}/torn.json"""
    first = replay("loss=0.43", script=IN_ITS_FOLDER.format(0.5111, 0.4321) + others)
    assert values(first) == [0.5111, 0.4321]
    lagging = replay(script=IN_ITS_FOLDER.format(5, 5) + "sleep 60", first=first, rule=STRICT)
    assert (lagging.status, lagging.curve) == ("stopped", [5, 5])


def test_printed_steps_stop_a_trial_whose_more_exact_file_would_come_at_its_end(replay):
    first = replay("loss=0.51\nloss=0.43", script=IN_ITS_FOLDER.format(0.5111, 0.4321))
    second = replay("loss=0.00\nloss=0.00", script=IN_ITS_FOLDER.format(0.002, 0.001), first=first)
    assert values(second) == [0.002, 0.001] and not first.form.clash(second.form)
    assert replay("loss=5\nloss=5\n", script="sleep 60", first=first, rule=STRICT).status == "stopped"


def test_a_file_that_disagrees_with_the_output_is_a_rival(replay):
    keys = {"stdout": "loss=0.9", "script": IN_ITS_FOLDER.format(0.5, 0.4)}
    assert [values(replay(**keys, **pick)) for pick in fixes(replay(**keys))] == [[0.9], [0.5, 0.4]]


def test_two_experiments_do_not_share_one_metrics_file(project):
    project.write("t.sh", "echo loss $1 | xargs -n 1 > m.csv; touch held; until [ -e go ]; do sleep 0.02; done")
    project.experiment(command="sh t.sh {x}", metrics={"file": "m.csv"}, budget=1)
    run = project.start()
    wait_until((project / "held").exists)
    assert "Another run is using m.csv" in project.run("--output", "other.json", status=2).stderr
    project.write("go", "")
    assert run.wait() == 0
    project.run("--output", "other.json")
    assert not list(project.folder.glob(".hptune*"))
