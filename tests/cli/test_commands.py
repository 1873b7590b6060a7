import csv
import json
import math
import os
import pty
import subprocess
import sys
from contextlib import suppress

import jsonschema
import pytest
import yaml

import hptune
from hptune.experiment.yaml_reader import read_yaml
from tests.support import HPTUNE, ROOT, UNIT

COMMANDS = ["run", "best", "show", "grid-size", "check", "init", "import", "rerun", "report", "compare", "schema"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(project, command):
    assert f"Example: hptune {command}" in project.cli(command, "--help").stdout


def test_version_and_completion(project):
    assert project.cli("--version").stdout == f"hptune {hptune.__version__}\n"
    env = {"_HPTUNE_COMPLETE": "complete_bash", "COMP_WORDS": "hptune gr", "COMP_CWORD": "1"}
    assert project.cli(env=env).stdout == "grid-size\n"


@pytest.mark.parametrize("command", ["run", "best", "show", "grid-size", "check", "report", "compare"])
def test_a_missing_file(project, command):
    assert "No such file" in project.cli(command, "absent", status=2).stderr


def test_best_imports_nothing_heavy_and_no_user_code(project):
    project.tune("def f(x): return x")
    imported = project.cli("best", "results.json", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert not {"numpy", "hptune.experiment", "train"}.intersection(imported)


def test_best_as_yaml_reads_back_the_same(project):
    params = {"a": 1e-5, "b": "1e3", "c": "no", "d": "None", "e": [1, 1.0, True], "f": None, "on": "010"}
    project.tune("def f(params): return 0", space={name: [value] for name, value in params.items()})
    project.write("best.yaml", text := project.cli("best", "results.json", "--yaml").stdout)
    assert repr(yaml.safe_load(text)) == repr(read_yaml(project / "best.yaml").data) == repr(params)


def test_users_text_stays_text(project):
    values = ["=SUM(A1)", "[red]x[/red]", "\x1b[2Jx", -0.5]
    code = "def f(params, trial):\n print(params)\n assert trial.number < 4, '\\x1b]0;title'\n return 0"
    project.tune(code, space={"@x": [*values, "z"]}, strategy={"name": "grid", "order": "lexicographic"}, budget=5)
    shown = [project.last, project.cli("show", "results.json"), project.cli("show", "results.json", 4)]
    assert "[red]x[/red]" in shown[0].stdout and not any("\x1b" in done.stdout + done.stderr for done in shown)
    assert [row["'@x"] for row in csv.DictReader(project.lines("results.csv"))] == [
        "'=SUM(A1)",
        values[1],
        "\\x1b[2Jx",
        "-0.5",
    ]


def test_thirty_parameters_fit_eighty_columns(project):
    space = {f"parameter_number_{i}": UNIT for i in range(30)}
    project.experiment("def f(params): return sum(params.values())", space=space)
    lines = project.run(env={"COLUMNS": "80"}).stdout.splitlines()
    assert max(map(len, lines)) <= 80 and all(any(line.startswith(f"{name} ") for line in lines) for name in space)


def on_a_terminal(project, **env):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm-256color"} | env
    command, output = [HPTUNE, "run", "--restart"], b""
    with subprocess.Popen(command, cwd=project.folder, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def test_progress_on_a_terminal_in_a_log_and_not_at_all(project):
    project.experiment("import time\ndef f(x):\n    print('noise')\n    time.sleep(0.25)\n    return x", budget=4)
    output = on_a_terminal(project)
    assert "best loss" in output and "left" in output and "32m" in output and "noise" not in output
    assert "32m" not in on_a_terminal(project, NO_COLOR="1")
    plain = project.run("--restart").stderr
    assert "best loss" in plain and "\x1b" not in plain
    assert "best loss" not in project.run("--restart", "--quiet").stderr


def test_the_python_interface(project, monkeypatch):
    project.experiment("def f(x, trial): return (trial.dir / 'model').write_text('x' * x)", space={"x": [3, 1, 2]})
    monkeypatch.chdir(project.folder)
    results = hptune.run("experiment.yaml")
    assert (results.best.params, results.best.value, results.best.metrics) == ({"x": 1}, 1, {"loss": 1})
    assert (results.best.dir / "model").read_text() == "x" and hptune.load("results.json").trials == results.trials
    mapping = {"objective": "train.f", "maximize": "n", "space": {"x": range(5)}, "strategy": "grid"}
    assert hptune.run(mapping, output=project / "other.json").best.value == 4
    assert hptune.run(mapping | {"objective": math.sqrt}, output="sqrt.json").best.value == 2
    with pytest.raises(hptune.InputError, match="unknown key 'buget'"):
        hptune.run(mapping | {"buget": 3})


def test_check_prints_the_exact_command_and_runs_nothing(project):
    project.experiment(command="touch ran {x}", space={"x": ["a b"]})
    assert "$ touch ran 'a b'" in project.cli("check", "experiment.yaml").stdout
    assert [path.name for path in project.folder.iterdir()] == ["experiment.yaml"]


def test_the_schema_accepts_the_shipped_experiments_and_refuses_mistakes(project):
    validator = jsonschema.Draft202012Validator(json.loads(project.cli("schema").stdout))
    validator.check_schema(validator.schema)
    files = list(ROOT.glob("experiments/*/*.yaml"))
    assert len(files) >= 6
    for file in files:
        validator.validate(read_yaml(file).data)
    for mistake in (
        {"buget": 1},
        {"workers": 0},
        {"strategy": "baeys"},
        {"space": {"x": {"type": "int", "low": 1}}},
    ):
        assert not validator.is_valid({"space": {"x": 1}} | mistake)


@pytest.mark.parametrize(("module", "extra"), [("jinja2", "report"), ("distributed", "dask")])
def test_a_missing_extra_names_its_install_command(project, module, extra):
    project.tune("def f(x): return x")
    project.experiment(cluster="unused.make", budget=9)
    hide = f"import sys; sys.modules['{module}'] = None; from hptune.cli.app import main; main()"
    command = [sys.executable, "-c", hide, "report" if extra == "report" else "run"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 2 and f"pip install '.[{extra}]'" in done.stderr
