"""The docs' examples, the shipped experiments, and the direction of imports."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hptune
from hptune.experiment.loading import load_experiment
from tests.support import ROOT, UNIT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAY_IMPORT = {
    "space": set(),
    "storage": set(),
    "inputs": {"storage"},
    "strategies": {"space"},
    "objectives": {"storage", "inputs", "processes"},
    "execution": {"storage", "inputs", "objectives", "processes"},
    "experiment": {"space", "storage", "objectives"},
    "study": {"space", "storage", "inputs", "objectives", "experiment", "strategies"},
    "runner": {"storage", "inputs", "objectives", "execution", "experiment", "study"},
    "scaffolding": {"space", "storage", "inputs", "experiment", "objectives"},
    "export": {"storage"},
    "api": {"cli", "execution", "experiment", "objectives", "report", "runner", "storage", "study"},
    "report": {"objectives", "space", "storage", "experiment", "strategies"},
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda text: text[:25])
def test_every_yaml_example_loads(tmp_path, text):
    (tmp_path / "example.yaml").write_text(text)
    assert load_experiment(tmp_path / "example.yaml", purpose="check").goal.metrics


def test_the_docs_own_strategy_runs(project):
    project.write("mine.py", blocks(ROOT / "docs/strategies.md", "python")[0])
    trials = project.tune(
        "def f(x): return x", space={"x": UNIT}, strategy={"name": "mine.HillClimb", "step": 0.2}, budget=30
    )
    assert len(trials) == 30 and project.best()["value"] < 0.05


def test_the_example_of_a_checkpoint_runs(project):
    page = ROOT / "docs/fidelity.md"
    project.write("train.py", blocks(page, "python")[0])
    project.write("experiment.yaml", blocks(page, "yaml")[1])
    project.run()
    best = project.best()
    assert best["parent"] is not None and best["value"] == pytest.approx(
        (5 * (1 - 2 * best["params"]["lr"]) ** 27) ** 2
    )


def test_the_examples_of_ask_and_tell_run(project):
    page = ROOT / "docs/ask-and-tell.md"
    project.write("experiment.yaml", blocks(page, "yaml")[0])
    printed = [project.cli(*line.partition("#")[0].split()[1:]).stdout for line in blocks(page, "sh")[0].splitlines()]
    assert printed[0].strip() in page.read_text() and "yield = 61.5" in printed[-1]
    subprocess.run([sys.executable, "-c", blocks(page, "python")[0]], cwd=project.folder, check=True)
    assert hptune.load(project / "by-hand.json").best.params["x"] == pytest.approx(0.3, abs=0.02)


def test_the_tutorials_commands_run(project):
    shutil.copy(ROOT / "experiments/digits/train.py", project.folder)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
    for language, text in re.findall(r"```(sh|yaml)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language == "yaml":
            project.write("experiment.yaml", text)
        for line in text.splitlines() if language == "sh" else ():
            done = subprocess.run(line, shell=True, cwd=project.folder, env=env, capture_output=True, text=True)
            assert done.returncode == 2 * ("status 2" in line), line + done.stderr
    assert (project / "final/model.pkl").exists() and project.best()["value"] < 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor


@pytest.mark.parametrize("file", sorted(ROOT.glob("experiments/*/*.yaml")), ids=lambda file: file.parent.name)
def test_shipped_experiments_load(file):
    assert load_experiment(file).space


def test_the_linear_experiment_finds_the_line(project):
    project.cli("run", ROOT / "experiments/linear/experiment.yaml")
    assert project.best()["metrics"]["prediction"] == pytest.approx(39, abs=0.01)


def test_the_compression_experiment_beats_its_start(project):
    (project / "experiments").symlink_to(ROOT / "experiments")
    project.cli("run", "experiments/compression/experiment.yaml", "--budget", 30)
    assert project.best()["value"] < project.trials[0]["value"]


def test_the_xgboost_grid_is_counted_without_its_libraries(project):
    assert "\n3840 combinations" in project.cli("grid-size", ROOT / "experiments/xgboost/experiment.yaml").stdout


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    source = "".join(path.read_text() for path in (ROOT / "hptune" / package).rglob("*.py"))
    assert (
        set(re.findall(r"from hptune\.(\w+)", source)) - {package, "errors", "values", "throttle"}
        <= MAY_IMPORT[package]
    )
