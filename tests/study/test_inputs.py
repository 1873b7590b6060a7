"""A resume notices changed data and configuration, and nothing else."""

import os
import sys

import pytest

PYTHON = sys.executable
PRINTS = "import sys; print('loss:', sys.argv[1])"


def edit(project, name):
    project.write(name, (project / name).read_text() + "\nedited = 1")


@pytest.mark.parametrize(
    ("files", "keys", "edited"),
    [
        (
            {"go.sh": f'{PYTHON} "$(dirname "$0")/t.py" "$@"', "t.py": f"import lib; {PRINTS}"},
            {"command": "sh go.sh {x}"},
            "lib.py",
        ),
        ({"go.sh": f"cd sub && {PYTHON} t.py $1", "sub/t.py": PRINTS}, {"command": "sh go.sh {x}"}, "sub/t.py"),
        ({"t.sh": "echo $1"}, {"command": "sh t.sh {x} --config=base.yaml"}, "base.yaml"),
        ({"t.sh": "echo $1"}, {"command": "sh t.sh {x} data"}, "data/train.csv"),
        ({"t.py": f"dict(config_path='conf'); {PRINTS}"}, {"command": f"{PYTHON} t.py {{x}}"}, "conf/model/big.yaml"),
        ({"train.py": "def f(x): return x + len(open('data' + '.csv').read())"}, {}, "data.csv"),
        ({"train.py": "def load(): open('data.csv').read()\ndef f(x): return x"}, {"setup": "train.load"}, "data.csv"),
        ({"train.py": "def f(x, path): return x"}, {"args": {"path": "read-by-c.parquet"}}, "read-by-c.parquet"),
        ({"train.py": "def f(x): return x"}, {"watch": "notes"}, "notes/deep/README.md"),
    ],
)
def test_a_changed_input_stops_a_resume_and_is_named(project, files, keys, edited):
    for name, text in ({edited: "", "README.md": ""} | files).items():
        project.write(name, text)
    project.tune(budget=2, **keys)
    edit(project, "README.md")
    os.utime(project / edited)  # touched, as by a checkout
    project.run("--budget", 3)
    edit(project, edited)
    assert f"- {edited} changed" in project.run("--budget", 4, status=2).stderr
    project.run("--budget", 4, "--resume")


def test_a_rebuilt_program_is_noticed(project):
    project.write("build/train", "")
    (project / "build/train").write_bytes(open("/bin/echo", "rb").read())  # noqa: SIM115
    (project / "build/train").chmod(0o755)
    project.tune(command="build/train loss={x}")
    with (project / "build/train").open("ab") as program:
        program.write(b"\0")
    assert "build/train changed" in project.run(status=2).stderr


def test_what_trials_write_is_no_input(project):
    code = """
        import os, subprocess, tempfile
        def f(x, trial, out):
            seen = open("history.txt").read()
            open("history.txt", "a").write("x")
            open("by-c.txt").read()
            subprocess.run("echo >> by-c.txt; echo > cache.bin; echo > $OUT/$$", shell=True, env={"OUT": out})
            open("cache.bin").read()
            with tempfile.NamedTemporaryFile() as scratch:
                open(scratch.name).read()
            return x + 0 * len(open("results.json").read())
    """
    for name in ("history.txt", "by-c.txt", "models/old"):
        project.write(name, "")
    project.tune(code, args={"out": "models"}, budget=1)
    for budget in (2, 4):
        (project / "cache.bin").unlink()
        project.run("--budget", budget)


def test_a_scripts_own_outputs_may_be_cleared_between_runs(project):
    project.write("t.sh", "mkdir -p logs; echo $1 > logs/$$; echo $1 > last.txt; echo $1")
    project.tune(command="sh t.sh {x}", budget=1)
    for budget in (1, 2, 3):
        project.run("--budget", budget)
        next((project / "logs").iterdir()).rename(project / "logs" / f"old-{budget}")
        project.write("last.txt", "")


def test_a_large_file_is_not_read(project):
    with (project / "huge.bin").open("wb") as file:
        file.truncate(1 << 40)
    project.tune("def f(x): return x", watch="huge.bin")
    project.run()
    with (project / "huge.bin").open("r+b") as file:
        file.write(b"x")
    assert "huge.bin changed" in project.run(status=2).stderr


@pytest.mark.parametrize(
    ("name", "during", "most"),
    [("base.yaml", "2", 3), ("base.yaml", "0", 6), *(("data.csv", during, 6) for during in ("0", "2", "5", "[13]"))],
)
def test_an_edit_during_the_run_never_ends_in_status_0(project, name, during, most):
    project.write(name, "")
    project.write("t.sh", f"case $2 in {during}) echo 'a: 1' >> $3;; esac; echo $1")
    assert len(project.tune(command=f"sh t.sh {{x}} {{trial.number}} {name}", budget=6, status=2)) <= most
    assert f"{name} changed during the run" in project.last.stderr
    assert f"{name} changed" in project.run(status=2).stderr
    project.run("--resume")


def test_data_that_is_edited_in_a_functions_first_trial_is_no_output(project):
    code = """
        import os
        def f(x, trial):
            open("data.csv").read()
            if trial.number == 0:
                os.system("echo >> data.csv")
            return x
    """
    project.write("data.csv", "")
    project.tune(code, budget=1)
    assert "data.csv changed" in project.run("--budget", 3, status=2).stderr


def test_a_cache_that_the_first_trial_builds_is_watched_from_then_on(project):
    code = """
        import os
        def f(x):
            if not os.path.exists("cache.bin"):
                os.system("echo > cache.bin")
            return x + len(open("cache.bin").read())
    """
    project.tune(code, budget=3)
    edit(project, "cache.bin")
    assert "cache.bin changed" in project.run(status=2).stderr


def test_trials_may_take_turns_at_the_files_in_their_folder(project):
    for name in ("models/0", "models/1"):
        project.write(name, "")
    project.write("t.sh", "echo $1 > models/$(($2 % 2)); echo $1")
    project.tune(command="sh t.sh {x} {trial.number} models", budget=4)
    project.run("--budget", 7)


def test_watch_names_what_is_missing(project):
    project.experiment("def f(x): return x", watch="data/train.csv")
    assert "watch: there is no data/train.csv" in project.run(status=2).stderr
