"""Which lines of a command's output count, and which output is refused."""

import io
import re

import pytest
import yaml
from tqdm import trange

from hptune.objectives.pruner import PruningRule, Rival
from hptune.objectives.reading.lines import Lines

PHASES = "".join(f"train Loss: {train}\nval Loss: {val}\n" for train, val in [(0.3, 0.5), (0.1, 0.4)])
FAIRSEQ = "train_inner | loss=0.3\nvalid | loss 0.5\ntrain_inner | loss=0.1\nvalid | loss 0.4\n"
TIMM = (
    "Test: [   0/78]  Acc@1:  70.500 ( 70.500)  Acc@5: 9.0 (9.0)\nTest: [  78/78]  Acc@1: 62.5 (85.0)  Acc@5: 9.0 (9.0)"
)
BAR = "\r 50%|##  | 1/2 [00:01<00:01, 1.0it/s, loss=9]\r100%|####| 2/2 [00:02<00:00, 1.0it/s, loss={}]\n"
# Stops whatever is above 0 at step 2 or 3, unless it gains fast.
STRICT = PruningRule([Rival({2: 0.0, 3: 0.0}, {2: 0.0, 3: 0.0}, (0.0,))], 4)


def values(outcome, name="loss"):
    assert not outcome.error, outcome.error
    return outcome.curve or [outcome.metrics[name]]


def fixes(outcome):
    """The lines of YAML in a refusal, as keys for `replay`."""
    assert outcome.refusal, outcome
    found = map(yaml.safe_load, re.findall(r"^ +((?:metrics|minimize): .*)", outcome.refusal[0], re.MULTILINE))
    return [keys.get("metrics") or {"metric": keys["minimize"]} for keys in found]


@pytest.mark.parametrize(
    ("output", "losses"),
    [
        ("epoch 1: train_loss=9 val/loss=8 loss=1e-3, acc: 0.5\n", [0.001]),
        ("loss: 3\r\nloss = -2.5.\r\n", [3, -2.5]),
        ("\x1b[32mloss\x1b[0m=tensor(0.5)\n{'loss': 0.25}", [0.5, 0.25]),
        ("loss=9\rloss=8\rloss=7\nloss=6\n", [7, 6]),
        ('{"loss": 2}\n{"other": 1}\n{"loss": "1"}\n7\n', [2, 1]),
        ('loss=0.31\n{"loss": 0.3123}\nloss=0.20\n{"loss": 0.2012}\n', [0.3123, 0.2012]),
        ("Accuracy 1/2\nloss: 158/200 (79%)\n", [0.79]),
        ("loss = 2.5f-5\n", [0.000025]),
        ("loss=[21.]\nloss=tensor([20.5])\n", [21, 20.5]),
        ("epoch=0 improved=True loss=2\nepoch=1 improved=False loss=3\nepoch=2 improved=True loss=1\n", [2, 3, 1]),
        ("epoch 1 batch 1 loss=3\nepoch 1 batch 2 loss=2\n", [3, 2]),
        ("fold 1 epoch 9 loss=3\nfold 2 epoch 9 loss=2\n", [3, 2]),
        ("[rank 0] epoch 1 loss=3\n[rank 1] epoch 1 loss=3\n[rank 1] epoch 2 loss=2\n[rank 0] epoch 2 loss=2", [3, 2]),
        ("Start training\nepoch 1 loss=2\nValidation improved\nepoch 2 loss=1\n", [2, 1]),
        ('0it [00:00, ?it/s]{"loss": 2}\n\r1it [00:00, 9.1it/s]{"loss": 1}\n', [2, 1]),
        ("3\nstarting\n0.75\n\n", [0.75]),
        ("[1] 0.4\n", [0.4]),
        ("loss=2\n5\n", [2]),
        ("{'loss': '0.5', 'epoch': '2'}\n{'loss': '0.4', 'epoch': '3'}\n", [0.5, 0.4]),
        ("epoch 1 val loss 0.5\nthe loss is what counts\nepoch 2 val loss 0.4\n", [0.5, 0.4]),
        ("| loss | -40 |\n│ loss │ -30 │\n", [-40, -30]),
        ('12:00:01 INFO {"lr": 1, "loss": 0.5}\n12:00:02 INFO {"loss": 0.4}\n', [0.5, 0.4]),
        ("loss=300.0\nloss=2,500.0\nloss=91,000.0\nloss=1,200,000\n", [300, 2500, 91000, 1200000]),
        ("loss: mse\nloss=None\nloss=2\nsaved by loss: best.pt\n", [2]),
        ("Sun Jan 31 23:59:59 2027 loss=2\nMon Feb  1 00:00:01 2027 loss=1\n", [2, 1]),
        ("1/1 2s 2s/step - loss: 2\n1/1 0s 80ms/step - loss: 1\n", [2, 1]),
        ("epoch 1 loss=2 (new best)\nepoch 2 loss=3\nepoch 3 loss=4 val_acc=0.9\n", [2, 3, 4]),
        (
            "epoch 1 loss=0.5\nNew best! loss=0.5\nepoch 2 loss=0.3\nNew best! loss=0.3\nepoch 3 loss=0.4",
            [0.5, 0.3, 0.4],
        ),
        ("New best! loss=0.312\nepoch 1 loss=0.3123\nepoch 2 loss=0.4\n", [0.3123, 0.4]),
        ("\r 50%|## | 1/2 [00:01<00:01, 1.0it/s, loss=9]INFO loss=2\nINFO loss=1\n", [2, 1]),
    ],
)
def test_what_counts_as_a_step(replay, output, losses):
    assert values(replay(output)) == losses


def test_lines_do_not_depend_on_where_chunks_end():
    output, lines = "\x1b[1mé\x1b[0m=1\r\na\rb\rc\n\n last".encode(), Lines()
    chunks = [*(output[i : i + 1] for i in range(len(output))), b""]
    assert [line for chunk in chunks for line in lines.feed(chunk)] == ["é=1", "c", "last"]


def test_other_metrics_join_their_own_step(replay):
    outcome = replay("lr=1\nloss=4\nacc=10\nlr=2\nloss=5\nacc=20\nsize=7\n", needs=["acc"])
    assert outcome.scores["best"] == {"lr": 1, "loss": 4, "acc": 10, "size": 7}
    assert outcome.scores["last"] == {"lr": 2, "loss": 5, "acc": 20, "size": 7}


def test_names_that_differ_in_a_digit_stay_apart(replay):
    assert replay("top5=9 top1=1\ntop1=2 top5=8\n", metric="top1").scores["best"] == {"top1": 1, "top5": 9}


def test_a_nested_metric_in_json(replay):
    for prefix in ("", "INFO "):
        assert values(replay(prefix + '{"train": {"loss": 1}, "val": {"loss": 2}}', metric="val.loss")) == [2]


@pytest.mark.parametrize("score", ["last", "best", "mean"])
@pytest.mark.parametrize(
    ("output", "metric", "results"),
    [
        (PHASES, "Loss", {0.1, 0.4}),
        (FAIRSEQ, "loss", {0.1, 0.4}),
        (TIMM, "Acc@1", {62.5, 85}),
        ("train loss: 1 val loss: 2", "loss", {1, 2}),
        ("loss=1\nval loss=2\n", "loss", {1, 2}),
        ("loss=1 (train)\nloss=2 (val)\n", "loss", {1, 2}),
        ("loss=1\nloss=2 val\n", "loss", {1, 2}),
        ("[1] training's l2: 1\tvalid_1's l2: 2\n", "l2", {1, 2}),
        ('{"mode": "train", "loss": 1}\n{"mode": "val", "loss": 2}\n', "loss", {1, 2}),
        ("epoch 1 loss=3\nepoch 2 loss=2\ntest loss=1\n", "loss", {1, 2}),
        ("Validating...\nloss: 3\nValidating...\nloss: 2\nTesting...\nloss: 1\n", "loss", {1, 2}),
        ("=== Train ===\nloss: 1\n=== Validation ===\nloss: 2\n", "loss", {1, 2}),
        ("Train:\n  loss: 1\nValidation:\n  loss: 2\n", "loss", {1, 2}),
        ('{"loss": 1, "epoch": 0}\nval loss: 2\n', "loss", {1, 2}),
        ('epoch 1 loss=3\nepoch 2 loss=2\n{"loss": 1}', "loss", {1, 2}),
        ("target loss: 1\nepoch 1 loss=3\nepoch 2 loss=2\n", "loss", {1, 2}),
        (
            "[rank 0] epoch 1 loss=3\n[rank 1] epoch 1 loss=4\n[rank 1] epoch 2 loss=1\n[rank 0] epoch 2 loss=2",
            "loss",
            {1, 2},
        ),
        ("epoch 1 loss=1\nepoch 1 loss=2\n", "loss", {1, 2}),
        ("loss: 1.0 -> 2.0", "loss", {1, 2}),
        ("Epoch 1\nloss: 1\nResults on held-out data\nloss: 2\n", "loss", {1, 2}),
        ("overall loss=1\nclass 0 loss=3\nclass 1 loss=2\n", "loss", {1, 2}),
    ],
)
def test_a_name_for_two_quantities_is_refused_with_yaml_that_picks_each(replay, output, metric, results, score):
    picked = [{"metric": metric} | keys for keys in fixes(replay(output, metric=metric, score=score))]
    assert {values(replay(output, **keys))[-1] for keys in picked} == results


def test_the_fixes_that_people_would_write(replay):
    assert values(replay(PHASES, metric="val Loss", score="best")) == [0.5, 0.4]
    assert values(replay("", FAIRSEQ, lines="valid")) == [0.5, 0.4]
    assert values(replay(TIMM, metric="top1", pattern=r"Acc@1:.*?\(\s*(?P<top1>[\d.]+)")) == [70.5, 85]


@pytest.mark.parametrize("printed", ["untrained model, loss: 0.69", "epoch 1 train loss: 0.69", BAR.format(0.69)])
@pytest.mark.parametrize("swapped", [False, True])
def test_no_stream_is_preferred(replay, printed, swapped):
    streams = [printed, "INFO epoch 1 val loss: 0.5\nINFO epoch 2 val loss: 0.4"][:: -1 if swapped else 1]
    assert {values(replay(*streams, **keys))[-1] for keys in fixes(replay(*streams))} == {0.69, 0.4}


def test_lines_that_are_one_quantity_after_all_can_be_read_together(replay):
    output = "epoch 1 loss=3\nimproved at epoch 2 loss=2\nepoch 2 loss=4\n"
    merged = yaml.safe_load(re.search("set metrics to (.*)", replay(output).refusal[0])[1])
    assert values(replay(output, **merged)) == [3, 2, 4]


@pytest.mark.parametrize(
    ("coarse", "exact", "agree"),
    [("0.000", "0.0004", True), ("0.001", "0.0004", False), ("1.160", "1.1639", True),
     ("85.3", "85.27", True), ("0.3", "0.34", False),
     ("1", "1.4", False), ("6.211e-05", "6.21149e-05", True), ("6.211e-05", "6.2131e-05", False)],
)  # fmt: skip
def test_two_series_agree_to_the_digits_given(replay, coarse, exact, agree):
    outcome = replay(f"loss={coarse}", f"loss={exact}")
    assert values(outcome) == [float(exact)] if agree else outcome.refusal


def test_a_series_in_significant_digits_agrees_with_its_exact_one(replay):
    exact = [0.753861, 1.163977, 0.693148]
    assert values(replay(*("".join(f"loss={each:{form}}\n" for each in exact) for form in (".4g", "f")))) == exact


def test_a_bare_number_counts_only_where_nothing_else_could_be_meant(replay):
    assert values(replay("12.5", "INFO val loss: 0.4")) == [0.4]
    assert values(replay("epochs: 3\n0.4")) == [0.4]
    assert replay("Epoch 1 ━━ loss:\n  0.600 train_loss:\n  0.990").refusal  # a bar that has wrapped
    keys = fixes(replay(output := "val_loss: 0.4\n12.5"))
    assert [values(replay(output, **each), each.get("metric", "loss")) for each in keys] == [[12.5], [0.4]]


@pytest.mark.parametrize("leave", [True, False])
def test_nested_bars_give_one_step_for_each_inner_bar(replay, leave):
    screen = io.StringIO()
    for epoch in trange(3, file=screen, mininterval=0):
        for batch in (bar := trange(20, file=screen, leave=leave, mininterval=0)):
            bar.set_postfix(loss=epoch + batch / 100)
    assert values(replay("", screen.getvalue())) == [0.19, 1.19, 2.19]
    output, lines = screen.getvalue().encode(), Lines()
    pieces = [*(output[i : i + 1] for i in range(len(output))), b""]
    assert sum("loss" in line for piece in pieces for line in lines.feed(piece)) == 3


def test_echoed_settings_and_prose_are_no_metrics(replay):
    output = "mode: 0\nlr=0.1\nepoch 1 loss=2\nacc=1\nThe loader was started with its usual fallback: 3\nepoch 2 loss=1"
    assert replay(output + "\nacc=2").metrics == {"epoch": 2, "loss": 1, "acc": 2}
    assert replay("acc=0.9\nloss=1").metrics == {"acc": 0.9, "loss": 1}


def test_a_closing_line_counts_only_where_it_agrees(replay):
    steps = "epoch 1 loss=0.31\nepoch 2 loss=0.42\n"
    assert replay(steps + "Final loss: 0.4231").metrics["loss"] == 0.4231
    assert replay(steps + "Best loss: 0.31").refusal
    assert replay(steps + "Best loss: 0.31", score="best").metrics["loss"] == 0.31
    assert replay(steps + "Mean loss: 0.365", score="mean").metrics["loss"] == pytest.approx(0.365)
    summed = replay(steps + "Early stopping, best iteration is:\nepoch 1 loss=0.31")
    assert (summed.curve, summed.metrics["loss"]) == ([0.31, 0.42], 0.31)
    assert replay(steps + "Best iteration is:\n[7] loss=0.2", score="best").metrics["loss"] == 0.2


def test_once_a_trial_has_finished_the_yaml_that_is_offered_keeps_the_metrics_name(replay):
    first = replay("epoch 1 loss=2\nepoch 2 loss=1\nBest loss: 1")
    assert all("pick" in keys for keys in fixes(replay("epoch 1 loss=1\nepoch 2 loss=2\nBest loss: 1", first=first)))


@pytest.mark.parametrize("lines", ["latency=80 (allowed latency=20)", "latency=80\nallowed latency=20"])
def test_a_required_metric_is_never_read_from_its_limit(replay, lines):
    picked = fixes(replay(output := f"loss=1\n{lines}", needs=["latency"]))
    assert [replay(output, needs=["latency"], **keys).metrics["latency"] for keys in picked] == [80, 20]


def test_a_required_metric_may_be_on_the_other_stream(replay):
    assert replay("loss=1", "INFO latency=8", needs=["latency"]).metrics == {"loss": 1, "latency": 8}


@pytest.mark.parametrize(
    "last",
    ["loss=None", "loss=NA", "loss=", "loss", "loss=oops", "diverged: loss=N/A", "loss=nan", "loss=-inf", "loss=0,93",
     "loss=1,000\nloss=2", "loss=1.0D-03", "loss=12:30", "loss=1\nlatency=None"],
)  # fmt: skip
def test_an_earlier_step_never_counts_for_one_that_is_no_number(replay, last):
    outcome = replay(f"latency=1\nloss=300.0\n{last}\n", needs=["latency"])
    assert outcome.status == "failed" and not outcome.refusal


def test_json_that_ends_without_a_number_fails(replay):
    assert "has no number" in replay('{"loss": 1}\n{"loss": null}\n').error
    assert "has no number" in replay('loss=2\nloss=1\n{"loss": null}\n').error
    assert "status: fail" in replay('{"loss": 1}\n{"status": "failed"}\n').error


def test_units(replay):
    assert values(replay("loss=12ms\nloss=13 ms\n")) == [12, 13]
    assert values(replay("loss=1m5s\nloss=59s\nloss=1h 1m\n")) == [65, 59, 3660]
    for mixed in ("loss=1.2s\nloss=950ms", "loss=900\nloss=1.2k", "loss=900 MB\nloss=1.2 GB"):
        assert "changes its unit" in replay(mixed).refusal[0]
    assert values(replay("t=1m5s\nt=1.2s\nt=950ms\n", pattern=r"t=(?P<loss>\S+)")) == pytest.approx([65, 1.2, 0.95])


def test_standard_error_is_read_too(replay):
    loguru = "2027-01-02 12:00:0{0}.000 | INFO     | __main__:<module>:7 - epoch {0} loss={0}\n"
    assert values(replay("starting", loguru.format(2) + loguru.format(1))) == [2, 1]
    assert values(replay("", "INFO:root:loss: 0.4\n")) == [0.4]


def test_later_trials_are_read_where_the_first_one_was(replay):
    first = replay("loss=0.4321", BAR.format(0.432))
    assert values(replay("loss=0.5", BAR.format(0.501), first=first)) == [0.5]
    assert "never printed" in replay("", BAR.format(0.1), first=first).error
    assert "has no number" in replay("loss=None", BAR.format(0.1), first=first).error
    alone = replay("", BAR.format(0.1)).form
    assert "and this one from standard error" in first.form.clash(alone) and not alone.clash(first.form)


def test_folds_are_averaged(replay):
    assert replay("fold 0 loss=0.2\nfold 1 loss=0.4\n", score="mean").metrics["loss"] == pytest.approx(0.3)
    assert "Only the last fold counts" in replay("Fold 0 loss=0.2\nFold 1 loss=0.4\n").notes[0]


@pytest.mark.parametrize(
    ("table", "metric"),
    [
        ("epoch  train_loss  valid_loss  time\n0  1.2  0.9  00:01\n1  1.1  0.8  00:01\n", "valid_loss"),
        ("  Class  Images  mAP50  mAP50-95\n  all  128  1  0.9\n  2/3  0G  1.2  640\n  all  128  1  0.8\n", "mAP50-95"),
    ],
)
def test_a_table_with_a_header_is_read_through_the_pattern_that_is_offered(replay, table, metric):
    (keys,) = fixes(replay(table, metric=metric))
    assert values(replay(table, metric=metric, **keys)) == [0.9, 0.8]


def test_catboost(replay):
    line = "{0}:\tlearn: 0.6\ttest: {1}\tbest: {1} ({0})\ttotal: {2}\tremaining: 5s\n"
    output = line.format(0, 0.68, "50ms") + line.format(1, 0.66, "1m 2s") + "\nbestTest = 0.66\nbestIteration = 1\n"
    assert [values(replay(output, metric=name)) for name in ("test", "best")] == [[0.68, 0.66]] * 2


@pytest.mark.parametrize(
    ("wrong", "stream"),
    [("target loss: 9\n", "stdout"), ("loss=9\n" * 4, "stdout"), (BAR.format(9) * 4, "stderr")],
)
def test_a_wrong_value_that_comes_early_stops_no_trial(replay, wrong, stream):
    def run(loss, **keys):
        is_json = wrong.startswith("loss")
        steps = "".join(f'{{"loss": {loss}}}\n' if is_json else f"epoch {n} loss={loss}\n" for n in range(4))
        return replay(
            **{"stdout": "", stream: wrong},
            script=f"sleep 0.1; printf '{steps}'".replace("{", "{{").replace("}", "}}"),
            pick={"loss": "JSON on standard output" if is_json else "standard output: epoch"},
            **keys,
        )

    first = run(0)
    assert run(0, first=first, rule=STRICT).curve == [0] * 4
    assert (lagging := run(5, first=first, rule=STRICT)).status == "stopped" and lagging.curve == [5, 5]


def test_a_trial_whose_lines_are_in_doubt_runs_to_its_end_and_is_refused(replay):
    first = replay("val loss=0\n" * 4)
    assert replay("train loss=9\nval loss=0\n" * 4, first=first, rule=STRICT).refusal


def test_steps_that_are_far_from_max_steps_are_pointed_out(replay):
    assert "several processes" in replay("loss=1\n" * 20, max_steps=10).notes[0]
    assert "Early stopping cannot work" in replay("loss=1\n", max_steps=10).notes[0]
    assert "Early stopping" not in replay("loss=1\n" * 11, max_steps=10).notes[0]


def test_a_runaway_pattern_is_refused(replay, monkeypatch):
    monkeypatch.setattr("hptune.objectives.reading.output.PATTERN_SECONDS", 0.1)
    assert "metrics.pattern took more than" in replay("a" * 100, pattern=r"(a+)+=(?P<loss>\d)").refusal[0]


@pytest.mark.parametrize(
    "piece", ["loss ", "loss=1 ", "a", "1", " ", "1,", "1m", "%| [", "{", "a:", "\x1b[1", "\udcff"]
)
def test_no_line_hangs_the_reading(replay, piece):
    line = piece * (100_000 // len(piece))
    output = f'loss={line}x\n{line}=\n{{"loss": 2}}\n{{"loss": 1}}'
    assert values(replay(output.encode(errors="surrogateescape"), pick={"loss": "JSON on standard output"})) == [2, 1]
