"""Any callable as the objective of `hptune.run`, in a worker."""

import subprocess
import sys
import textwrap

PRELUDE = """
import functools, hptune, multiprocessing, pickle, threading
def tune(f, name="results", **keys):
    experiment = dict(minimize="loss", space={"x": [1, 2]}, budget=2, isolate=True)
    return hptune.run(experiment, objective=f, output=f"{name}.json", **keys)
"""


def script(project, code, *arguments):
    project.write("go.py", PRELUDE + textwrap.dedent(code))
    done = subprocess.run([sys.executable, "go.py", *arguments], cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_callables_of_every_kind(project):
    code = """
        SHIFT = 0
        class Model:
            def __init__(self, shift): self.shift = shift
            def loss(self, x): return x + pickle.loads(pickle.dumps(self)).shift
            __call__ = loss
        def closure(shift): return lambda x: x + shift
        def shifted(x, by=0): return x + by + SHIFT
        def pooled(x):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.map(square, [x + 7])[0]
        def square(x): return x * x
        if __name__ == "__main__":
            SHIFT = 10
            kinds = [shifted, closure(20), Model(30).loss, Model(40), functools.partial(shifted, by=40), pooled]
            print([tune(f, n).best.value for n, f in enumerate(kinds)])
            print(tune(lambda x, data: x + data, setup=lambda: SHIFT, workers=2).best.value)
    """
    assert script(project, code) == ["[11.0, 21.0, 31.0, 41.0, 51.0, 64.0]", "11.0"]


def test_an_imported_function_sees_what_the_caller_has_set(project):
    project.write("settings.py", "scale = 1")
    module = """
        import settings, threading
        LOCK, UNSET, data = threading.Lock(), object(), None
        class Options:
            shift = 0
        def f(x, other=UNSET):
            with LOCK:
                assert other is UNSET
                return x * settings.scale + sum(data) + Options.shift
    """
    project.write("train.py", module)
    code = """
        import settings, train
        settings.scale, train.data, train.Options.shift = 2, [10, 20], 100
        print(tune(train.f).best.value)
    """
    assert script(project, code) == ["132.0"]
    assert "given from Python" in project.cli("rerun", status=2).stderr


def test_a_changed_function_or_global_stops_a_resume_and_the_same_one_does_not(project):
    code = """
        import sys, numpy as np
        DATA, NAMES = np.arange(int(sys.argv[1])), {"a", "b", "c"}
        class Net:
            def size(self): return len(NAMES)
        def f(x): return x + DATA.sum() + Net().size() BODY
        try:
            print(tune(f).best.value)
        except hptune.InputError as error:
            print(str(error).splitlines()[1].strip())
    """
    assert script(project, code.replace("BODY", ""), "3") == ["7.0"]
    assert script(project, "\n\n" + code.replace("BODY", "# a comment"), "3") == ["7.0"]
    assert script(project, code.replace("BODY", ""), "4") == ["- DATA changed"]
    assert script(project, code.replace("BODY", "+ 1"), "3") == ["- objective changed"]


def test_what_cannot_travel_is_named(project):
    code = """
        LOCK = threading.Lock()
        def f(x):
            with LOCK: return x
        try:
            tune(f)
        except hptune.InputError as error:
            print("because of LOCK" in str(error), tune(f, isolate=False).best.value)
    """
    assert script(project, code) == ["True 1.0"]


def test_a_closure_runs_on_a_cluster(project, shared_dask):
    code = "import sys\nshift = 5\nprint(tune(lambda x: x + shift, cluster=sys.argv[1]).best.value)"
    assert script(project, code, shared_dask.address) == ["6.0"]
