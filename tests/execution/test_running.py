"""What can go wrong around a trial costs no other trial."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

import hptune
from tests.support import HPTUNE, UNIT, wait_until

SPEC = "dict(minimize='loss', space={'x': [0, 100]}, start={'x': 100}, budget=2)"


def python(project, code, status=0):
    project.write("go.py", code)
    done = subprocess.run([sys.executable, "go.py"], cwd=project.folder, capture_output=True, text=True, timeout=90)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("poison", ["raise RuntimeError('device-side assert')", "return float('nan')"])
def test_a_failed_trial_cannot_poison_the_next(anywhere, poison):
    code = f"""
        broken = []
        def f(x, trial):
            if broken or trial.number == 1:
                broken.append(1)
                {poison}
            return x
    """
    assert [trial["status"] for trial in anywhere.tune(code, budget=4)] == ["ok", "failed", "ok", "ok"]


def test_a_trial_that_closes_standard_output_harms_no_other(project):
    code = "import sys\ndef f(x):\n    print('hi')\n    sys.stdout.close()\n    return x"
    assert {trial["status"] for trial in project.tune(code)} == {"ok"}


def test_processes_left_behind_do_not_pile_up(project):
    code = """
        import os, psutil, subprocess
        def f(x):
            left = [p.info for p in psutil.process_iter(["name", "cwd"])].count(dict(name="sleep", cwd=os.getcwd()))
            subprocess.run("setsid sleep 600 &", shell=True)
            return left
    """
    assert max(trial["value"] for trial in project.tune(code, budget=6)) <= 1


def test_a_pool_from_setup_and_a_server_started_once_live_on(project):
    code = """
        import multiprocessing, subprocess
        server = []
        def load(): return multiprocessing.get_context("fork").Pool(2)
        def f(x, data):
            server[:] = server or [subprocess.Popen(["sleep", "600"])]
            assert server[0].poll() is None and data.map(abs, [-1]) == [1]
            return server[0].pid
    """
    assert len({trial["value"] for trial in project.tune(code, setup="train.load", budget=6)}) == 1


def test_a_signal_during_a_slow_proposal_loses_no_finished_trial(project):
    code = """
        import os, time
        def f(x, trial):
            open(f"began-{trial.number}", "w").close()
            while not all(map(os.path.exists, ["planning"] if trial.number else ["began-1", "began-2"])):
                time.sleep(0.01)
            open(f"returned-{trial.number}", "w").close()
            return x
        class Slow:
            def __init__(self, space, seed): pass
            def propose(self, history):
                if len(history) >= 3:
                    open("planning", "w").close()
                    time.sleep(600)
                return []
    """
    project.experiment(code, strategy="train.Slow", workers=3, budget=5)
    run = project.start()
    wait_until((project / "planning").exists)
    wait_until(
        lambda: len(list(project.folder.glob("returned-*"))) == 3 and not list(project.folder.glob("results.trials/*"))
    )
    wait_until(lambda: all(process.status() == psutil.STATUS_SLEEPING for process in project.processes()))
    run.terminate()
    assert run.wait() == 130 and len(project.trials) == 3


def test_a_result_is_recorded_although_its_output_cannot_be_kept(project):
    code = """
        def f(x, trial):
            print(trial.number, file=open("calls", "a"))
            if trial.number == 1:
                (trial.dir / "output.log").symlink_to("/dev/full")
            print("some output")
            return x
    """
    assert len(project.tune(code, status=1)) == 2 and "Cannot write" in project.last.stderr
    project.run()
    assert project.lines("calls") == ["0", "1", "2"]


@pytest.mark.parametrize("deleted", ["out", "out/.results.json.work"])
def test_a_deleted_log_is_written_again(project, deleted):
    code = f"""
        import os, shutil
        def f(x, trial):
            folder = trial.dir
            if trial.number == 2 and not os.path.exists("done"):
                open("done", "w").close()
                shutil.rmtree("{deleted}")
            return x + (folder / "model").write_text("")
    """
    project.experiment(code, output="out/results.json", budget=5)
    project.run()
    assert hptune.load(project / "out/results.json").statuses == {"ok": 5}


def test_renaming_the_project_fails_no_trial(project):
    code = """
        import os
        def f(x, trial):
            if trial.number == 2 and os.getcwd().endswith("project"):
                os.rename(os.getcwd(), os.getcwd() + "-moved")
            return x + 0 * len(open(__file__).read())
    """
    project.experiment(code, budget=5)
    assert "was moved" in project.run(status=1).stderr
    project.folder = project.folder.with_name("project-moved")
    project.run()
    assert [trial["status"] for trial in project.trials] == ["ok"] * 5


def test_debug_ends_only_its_own_processes(project):
    code = f"""
        import hptune, subprocess
        mine = subprocess.Popen(["sleep", "60"])
        hptune.run({SPEC}, command="echo {{x}}", debug=True)
        print(mine.poll())
        mine.kill()
    """
    assert python(project, code).stdout == "None\n"


def test_a_run_without_a_main_guard_is_a_clear_error(project):
    code = (
        f"import hptune, time\ndef f(x): return x\nhptune.run({SPEC}, objective='go.f', output=f'{{time.time()}}.json')"
    )
    assert "if __name__ == '__main__'" in python(project, code, status=1).stderr


def test_a_timeout_does_not_wait_for_the_callers_process_pool(project):
    project.write("t.py", "import time\ndef f(x):\n    open('began', 'w').close()\n    time.sleep(x)\n    return x")
    code = f"""
        import hptune, multiprocessing, os, threading, time
        thread = threading.Thread(target=lambda: hptune.run({SPEC}, objective="t.f", timeout=2))
        thread.start()
        while not os.path.exists("began"):
            time.sleep(0.01)
        with multiprocessing.get_context("fork").Pool(1):
            thread.join()
            hptune.run({SPEC}, objective="t.f", timeout=2)
    """
    python(project, code)
    assert [trial["status"] for trial in project.trials] == ["timeout", "ok"]


@pytest.mark.skipif(sys.platform != "linux", reason="it takes Linux's signals")
def test_a_command_ends_when_all_of_hptunes_processes_are_killed_at_once(project):
    project.write("t.sh", "touch began; sleep 600; echo $1")
    project.experiment(command="sh t.sh {x}")
    run = project.start()
    wait_until((project / "began").exists)
    ours = [process for process in project.processes() if "hptune" in str(process.cmdline())]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in ours:
            os.kill(process.pid, number) if process.is_running() else None
    run.wait()
    wait_until(lambda: not project.processes(), 10)


def test_a_large_front_resumes(project):
    code = "def f(x, y): return dict(a=x, b=y, c=-x - y)"
    project.tune(code, minimize=["a", "b", "c"], space={"x": UNIT, "y": UNIT}, budget=4000)
    assert "The first 4,000 are the Pareto front" in project.run().stdout


@pytest.mark.parametrize("keys", [{}, {"command": "sh t.sh {x} {trial.dir}"}])
def test_a_folder_with_a_latin_1_name(project, keys):
    project.folder = project.folder.rename(project.folder.with_name(os.fsdecode(b"caf\xe9")))
    project.write("t.sh", "echo $1")
    project.write(name := os.fsdecode(b"donn\xe9es.csv"), "")
    project.tune(f"def f(x, trial):\n    print(trial.dir.is_dir(), open({name!a}).read())\n    return x", **keys)
    for command in (["run"], ["best"], ["best", "--json"], ["show", "0"], ["report"], ["rerun"]):
        project.cli(*command)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_standard_streams(project, closed):
    project.experiment("def f(x): return x")
    done = subprocess.run(f"{HPTUNE} run {closed}", shell=True, cwd=project.folder, capture_output=True, text=True)
    assert (done.returncode, len(project.trials)) == (0, 3) and "Traceback" not in done.stderr


@pytest.mark.parametrize("module", ["typer", "pydantic", "threadpoolctl"])
def test_ctrl_c_during_start_up(project, module):
    project.experiment("def f(x): return x", strategy="bayes")
    code = f"""
        import runpy, signal, sys
        class Interrupter:
            def find_spec(self, name, *rest):
                if name == "{module}":
                    signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.meta_path.insert(0, Interrupter())
        sys.argv[1:] = ["run"]
        runpy.run_module("hptune", run_name="__main__")
    """
    assert "Traceback" not in python(project, code, status=130).stderr


def test_each_trial_has_its_folder_in_the_environment(anywhere):
    code = "import os\ndef f(x): return open(os.environ['HPTUNE_TRIAL_DIR'] + '/model', 'w').write('x')"
    anywhere.tune(code)
    assert anywhere.lines("results.trials/2/model") == ["x"]
