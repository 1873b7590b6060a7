"""Which code and data a trial ran on, as the observer sees it."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import hptune
from hptune.inputs.fingerprints import Fingerprinter
from tests.support import wait_until

PYTHON = sys.executable
SCRIPT = {"command": f"{PYTHON} train.py {{x}}"}
IN_ORDER = {"name": "grid", "order": "lexicographic"}
PRINTS = "import sys\nprint('loss:', sys.argv[1])\n"
DOWNLOADS = """
    import os
    def f(x):
        if not os.path.exists(name := "tra" + "in.txt"):
            open(name, "w").write("downloaded")
        return x + len(open(name).read())
"""


def assert_is_noticed(project, change, said, **options):
    project.run("--budget", 4, **options)
    change()
    assert said in project.run("--budget", 5, status=2, **options).stderr


@pytest.mark.parametrize(
    ("code", "keys", "name"),
    [
        (PRINTS, {"command": f"{PYTHON} train.py {{x}} {{config_file}}", "config": "base.yaml"}, "data/in.txt"),
        ("import numpy\ndef f(x): return x + int(numpy.memmap('data/in' + '.txt')[0])", {}, "data/in.txt"),
        ("open('da' + 'ta/in.txt').read()\n" + PRINTS, SCRIPT, "data/in.txt"),
        (DOWNLOADS, {}, "train.txt"),
        ("def f(x): return x", {"watch": "results-2023.csv"}, "results-2023.csv"),
    ],
    ids=["a path in config", "memmap", "a computed name", "a download", "named like the log's table"],
)
def test_changed_data_is_noticed(project, code, keys, name):
    for path, text in {"base.yaml": "data: data/in.txt", "data/in.txt": "old", "results-2023.csv": "old"}.items():
        project.write(path, text)
    project.tune(code, **keys)
    assert_is_noticed(project, lambda: project.write(name, "changed"), f"{name} changed")


def test_a_package_on_pythonpath_is_code(project):
    project.write("src/package/model.py", "")
    project.experiment("import package.model\n" + PRINTS, **SCRIPT)
    env = {"PYTHONPATH": str(project / "src")}
    assert_is_noticed(project, lambda: project.write("src/package/model.py", "x = 1"), "model.py changed", env=env)


def test_a_database_is_data(project):
    def execute(sql):
        with closing(sqlite3.connect(project / "data.db")) as database:
            database.executescript(sql)

    execute("create table t(a); insert into t values(0)")
    project.tune("import sqlite3\ndef f(x): return sqlite3.connect('da' + 'ta.db').execute('select 1').fetchone()[0]")
    assert_is_noticed(project, lambda: execute("update t set a = 1"), "data.db changed")


@pytest.mark.parametrize("opening", ["sqlite3.connect(NAME).close()", "numpy.memmap(NAME)", "open(NAME, 'r+')"])
def test_a_file_that_trials_only_open_for_update_is_watched_during_a_run(project, opening):
    code = f"""
        import numpy, os, sqlite3
        NAME = "da" + "ta.bin"
        def f(x, trial):
            if trial.number == 2:
                os.system("echo >> data.bin")
            {opening}
            return x
    """
    project.write("data.bin", "x")
    assert [trial.get("unranked") for trial in project.tune(code, status=2)] == [None, None, "version"]


def test_data_that_trials_write_back_unchanged_is_still_data(project):
    project.write("clean.csv", "a")
    project.tune("text = open('clean.csv').read(); open('clean.csv', 'w').write(text)\n" + PRINTS, **SCRIPT)
    assert_is_noticed(project, lambda: project.write("clean.csv", "b"), "clean.csv changed")


def test_a_new_file_that_matches_a_pattern_is_noticed_unless_it_is_ignored(project):
    project.write("shards/0.txt", "")
    project.tune("import glob\ndef f(x): return x + len(glob.glob('shards/*.txt'))", ignore="*.png")
    project.write("shards/plot.png", "")
    assert_is_noticed(project, lambda: project.write("shards/1.txt", ""), "shards changed: a file in it is new")


def test_a_comment_in_a_config_is_no_change(project):
    project.write("base.yaml", "x: 1\nname: a")
    project.tune(PRINTS, command=f"{PYTHON} train.py {{x}} {{config_file}}", config="base.yaml")
    project.write("base.yaml", "# the base\nx:   1  # overridden\n\nname: a\n")
    assert_is_noticed(project, lambda: project.write("base.yaml", "x: 1\nname: b"), "base.yaml changed")


@pytest.mark.parametrize("files", [5, 250])
def test_a_folder_that_gained_a_cache_is_still_data(project, files):
    for number in range(files):
        project.write(f"data/{number}.txt", "old")
    code = "import os\nos.path.exists(name := os.path.join('data', 'labels.cache')) or open(name, 'w').write('x')\n"
    project.tune(code + PRINTS, **SCRIPT)
    assert_is_noticed(project, lambda: project.write("data/3.txt", "changed"), "- data")


@pytest.mark.parametrize(("before", "after"), [("small", "large"), ("", "data-large.txt")])
def test_a_file_that_a_changed_variable_chooses_is_noticed(project, before, after):
    code = """
        import os
        def f(x):
            name = os.environ.get("DATASET") or "data-small.txt"
            return x + len(open(name if "." in name else f"data-{name}.txt").read()) + 0 * len(os.environ["JOB"])
    """
    project.write("data-small.txt", "1")
    project.write("data-large.txt", "12")
    project.experiment(code)
    project.run(env={"DATASET": before, "JOB": "first"})
    project.run("--budget", 4, env={"DATASET": before, "JOB": "second"})
    assert "DATASET changed" in project.run("--budget", 5, status=2, env={"DATASET": after, "JOB": "third"}).stderr


CHECKS_OUT = """
    import os, subprocess, sys
    def f(x):
        other = x == 3 and not os.path.exists("done")
        if other:  # as if somebody had checked out another branch for just this trial
            subprocess.run("touch done; echo -9 > data.txt", shell=True, env={})
        loss = x + int(open("data.txt").read())
        if other:
            subprocess.run("echo 0 > data.txt", shell=True, env={})
        return loss
    if __name__ == "__main__":
        print("loss:", f(int(sys.argv[1])))
"""


@pytest.mark.parametrize("keys", [{}, SCRIPT], ids=["function", "command"])
def test_a_trial_on_another_branchs_data_never_ranks_and_its_point_runs_again(project, keys):
    project.write("data.txt", "0\n")
    trials = project.tune(CHECKS_OUT, space={"x": [1, 2, 3, 4]}, strategy=IN_ORDER, budget=4, status=2, **keys)
    last = None if keys else "version"  # a function's worker may have kept what it read
    assert [trial.get("unranked") for trial in trials] == [None, None, "version", last]
    assert project.best()["value"] == 1
    project.run()
    assert [trial["value"] for trial in project.best("--top", 9)] == [1, 2, 3, 4]


CHECKPOINTS = """
    import os, time
    def f(x, trial):
        data, saved = int(open("data.txt").read()), trial.dir / "checkpoint"
        for epoch in range(int(saved.read_text()) if saved.exists() else 0, 4):
            trial.report(x + data, step=epoch)
            saved.write_text(str(epoch + 1))
            while os.path.exists(f"hold-{trial.number}"):
                open(f"held-{trial.number}", "w").close()
                time.sleep(0.02)
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_an_interrupted_attempt_on_other_data_leaves_no_steps_or_checkpoint(project, how):
    for name, text in {"data.txt": "0", "hold-1": "", "hold-2": ""}.items():
        project.write(name, text)
    project.experiment(CHECKPOINTS, space={"x": [1, 2, 3]}, strategy=IN_ORDER, score="best")
    run = project.start()
    wait_until((project / "held-1").exists)
    project.write("data.txt", "-9")
    (project / "hold-1").unlink()
    wait_until((project / "held-2").exists)
    wait_until(lambda: any(trial.version for trial in hptune.load(project / "results.json").running))
    run.send_signal(how)
    run.wait()
    project.write("data.txt", "0")
    (project / "hold-2").unlink()
    project.run()
    assert [trial["curve"] for trial in project.best("--top", 9)] == [[1] * 4, [2] * 4, [3] * 4]


def test_data_that_is_replaced_while_the_first_trial_is_interrupted(project):
    project.write("data.txt", "-9")
    project.write("hold-0", "")
    project.experiment(CHECKPOINTS, space={"x": [1]}, score="best")
    run = project.start()
    wait_until((project / "held-0").exists)
    run.terminate()
    run.wait()
    project.write("data.txt", "0")
    (project / "hold-0").unlink()
    project.run()
    assert project.best()["curve"] == [1] * 4


def test_a_cache_that_was_begun_by_hand_is_no_alarm(project):
    code = """
        import os, sys
        os.makedirs("cache", exist_ok=True)
        if not os.path.exists(path := os.path.join("cache", sys.argv[1])):
            open(path, "w").write(sys.argv[1])
        print("loss:", open(path).read())
    """
    project.experiment(code, space={"x": [1, 2, 3, 4, 5, 6]}, strategy=IN_ORDER, **SCRIPT)
    subprocess.run([PYTHON, "train.py", "1"], cwd=project.folder, check=True)
    project.run()
    project.run("--budget", 6)
    assert len(project.best("--top", 9)) == 6


def test_a_run_by_hand_into_the_scripts_default_folder_is_no_alarm(project):
    code = """
        import argparse, os
        parser = argparse.ArgumentParser()
        parser.add_argument("--x")
        parser.add_argument("--out", default="outputs")
        args = parser.parse_args()
        os.makedirs(args.out, exist_ok=True)
        open(args.out + "/model.pt", "w").write(args.x)
        print("loss:", args.x)
    """
    project.experiment(code, command=f"{PYTHON} train.py --x {{x}} --out {{trial.dir}}")
    for budget in (2, 4):
        subprocess.run([PYTHON, "train.py", "--x", str(budget)], cwd=project.folder, check=True)
        project.run("--budget", budget)
    assert len(project.best("--top", 9)) == 4


@pytest.mark.parametrize(("code", "keys"), [("def f(x): return x", {}), (PRINTS, SCRIPT)], ids=["function", "command"])
def test_a_comment_is_no_change(project, code, keys):
    project.tune(code, **keys)
    project.write("train.py", f"# a comment\n\n{code}  # and another\n")
    project.run("--budget", 4)
    assert len(project.best("--top", 9)) == 4


def test_a_file_that_is_written_only_on_improvement_is_no_alarm(project):
    code = """
        import sys
        if (loss := float(sys.argv[1])) < float(open("best.txt").read()):
            open("best.txt", "w").write(str(loss))
        print("loss:", loss)
    """
    project.write("best.txt", "5.5")
    project.tune(code, space={"x": [7, 8, 9, 4, 6, 3]}, strategy=IN_ORDER, budget=5, **SCRIPT)
    project.run("--budget", 6)
    assert len(project.best("--top", 9)) == 6 and project.lines("best.txt") == ["3.0"]


def test_a_file_that_a_killed_runs_trials_wrote_is_no_alarm(project):
    code = """
        import os, psutil
        def f(x, trial):
            with open("history.txt", "a") as history:
                print(x, file=history)
            if trial.number == 1 and not os.path.exists(".killed"):
                open(".killed", "w").close()
                psutil.Process().parent().parent().kill()
            return x
    """
    project.write("history.txt", "")
    project.tune(code, status=-signal.SIGKILL)
    project.run()
    assert len(project.best("--top", 9)) == 3


def test_a_file_that_a_shell_writes_now_and_then_is_asked_about_once(project):
    project.write("best.txt", "")
    project.write("t.sh", "[ $1 -lt 5 ] && echo $1 > best.txt; echo $1")
    keys = {"command": "sh t.sh {x}", "space": {"x": [7, 8, 4, 6, 3]}, "strategy": IN_ORDER}
    project.tune(status=2, **keys)
    assert "best.txt changed during the run" in project.last.stderr and "ignore" in project.last.stderr
    project.tune(ignore="best.txt", budget=5, **keys)
    assert [trial["value"] for trial in project.best("--top", 9)] == [3, 4, 6, 7, 8]


def test_a_file_that_vanishes_while_its_folder_is_looked_at(tmp_path, monkeypatch):
    for name in ("a.bin", "b.tmp"):
        (tmp_path / name).touch()
    walk = list(os.walk(tmp_path))
    (tmp_path / "b.tmp").unlink()
    expected = Fingerprinter().take(str(tmp_path))
    monkeypatch.setattr(os, "walk", lambda folder: walk)
    assert Fingerprinter().take(str(tmp_path)) == expected


def test_workers_that_share_a_folder_of_temporary_files(project):
    code = """
        import os, sys, time
        for n in range(10):
            open(path := os.path.join("cache", f"{os.getpid()}-{n}.tmp"), "w").close()
            time.sleep(0.005)
            os.remove(path)
        print("loss:", sys.argv[1])
    """
    for number in range(300):
        project.write(f"cache/{number}.bin", "")
    project.tune(code, workers=3, budget=9, **SCRIPT)
    assert len(project.best("--top", 9)) == 9


def test_a_large_watched_folder_is_not_walked_for_each_trial(project, monkeypatch):
    for number in range(3000):
        project.write(f"data/{number}", "")
    project.experiment("def f(x): return x", watch="data", budget=300)
    walks, walk = [], os.walk
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(os, "walk", lambda top: walks.append(top) or walk(top))
    assert len(hptune.run("experiment.yaml").ranked) == 300 and len(walks) < 30
    project.write("data/2999", "changed")
    assert "data changed" in project.run(status=2).stderr


def test_without_the_observer_named_files_still_count(project):
    code = "import sys\nassert 'hptune_observer' not in sys.modules\nopen('data.txt'), open('un' + 'seen')\n"
    project.write("data.txt", "")
    project.write("unseen", "")
    project.tune(code + PRINTS, observe=False, **SCRIPT)
    project.write("unseen", "changed")
    assert_is_noticed(project, lambda: project.write("data.txt", "changed"), "data.txt changed")


def test_the_observer_leaves_a_script_its_own_sitecustomize_path_and_signal_handlers(project):
    code = """
        import builtins, signal, sitecustomize, sys
        handler = lambda *_: None
        signal.signal(signal.SIGTERM, handler)
        assert signal.getsignal(signal.SIGTERM) is handler and signal.signal(signal.SIGTERM, signal.SIG_DFL) is handler
        assert builtins.MINE and sitecustomize.__file__.endswith("site/sitecustomize.py")
        assert "hptune_observer" in sys.modules and not any(entry.endswith("observer") for entry in sys.path)
        open(b"\\xff odd\\nname", "w").close(), open(0, closefd=False)
        print("loss:", sys.argv[1])
    """
    project.write("site/sitecustomize.py", "import builtins; builtins.MINE = True")
    project.experiment(code, **SCRIPT)
    project.run(env={"PYTHONPATH": str(project / "site")})
    assert len(project.best("--top", 9)) == 3


def test_the_observer_works_in_a_python_without_hptune(project):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", project / "other"], check=True)
    project.write("data.txt", "")
    project.tune("open('da' + 'ta.txt')\n" + PRINTS, command="other/bin/python train.py {x}")
    assert_is_noticed(project, lambda: project.write("data.txt", "changed"), "data.txt changed")


def test_a_copy_of_the_project_resumes(project):
    project.write("data.txt", "")
    project.tune("open('data.txt')\n" + PRINTS, **SCRIPT)
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"), copy_function=shutil.copy)
    assert_is_noticed(project, lambda: project.write("data.txt", "changed"), "data.txt changed")
