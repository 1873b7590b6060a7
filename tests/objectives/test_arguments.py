import shlex
import sys

import pytest

from hptune.objectives.template import Template

PYTHON = shlex.quote(sys.executable)


@pytest.mark.parametrize(
    ("command", "values", "arguments"),
    [
        ("t --a={a} '{b} c' {{x}}", {"a": 1e-5, "b": "x; y {a}"}, ["--a=1e-05", "x; y {a} c", "{x}"]),
        ("t --layers {a} -I{a}", {"a": [64, 32]}, ["--layers", "64", "32", "-I64", "-I32"]),
        ("t --a={a} --b {b} --c={c} end", {"c": None}, ["end"]),
        (
            "t {flags} --amp={amp}",
            {"a": 1, "b": None, "c": [1, 2], "amp": False},
            ["--a=1", "--c", "1", "2", "--amp=false"],
        ),
        ("t {switches}", {"a": True, "b": False, "c": "x"}, ["--a", "--c=x"]),
        ("t \\\n --d {model.depth} {trial.seed}", {"model.depth": 3}, ["--d", "3", "<trial.seed>"]),
        (["t", "a b", 5, "{a}"], {"a": {"k": 1}}, ["a b", "5", '{"k": 1}']),
    ],
)
def test_placeholders(command, values, arguments):
    assert Template(command).arguments(values, lambda name: f"<{name}>") == ["t", *arguments]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo {x} {amp} {lr}", "unknown placeholder {lr}"),
        ("echo {switches} | tail -1", "'|' needs a shell"),
        ("echo {switches} >out", "'>' needs a shell"),
        ("A=1 echo {switches}", "env A=1"),
        ("echo {x}", "'amp' reaches no placeholder"),
        ("echo {flags}", "{switches}"),
        ("echo '{switches}", "quotes"),
        ("no-such-program {switches}", "there is no program"),
    ],
)
def test_bad_commands(project, command, said):
    project.experiment(command=command, space={"x": [1], "amp": [True, False]})
    assert said in project.run(status=2).stderr
