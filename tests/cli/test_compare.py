import numpy as np

from hptune.report.verdict import verdict


def test_compare_evaluates_a_point_once_and_resumes(project):
    code = "def f(a, b):\n    print(a, b, file=open('calls', 'a'))\n    return -((a - 3) ** 2) - b"
    project.experiment(code, space={"a": list(range(8)), "b": list(range(8))}, maximize="score", budget=20, workers=2)
    arguments = [
        "compare",
        "experiment.yaml",
        "--strategies",
        "grid:order=lexicographic,random,bayes",
        "--seeds",
        4,
    ]
    done = project.cli(*arguments)
    assert done.stderr.startswith("12 runs of 20 trials cost 64 evaluations at most")
    medians = {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines()[4:7]}
    assert medians["grid:order=lexicographic"] == ["-9.0", "-9.0", "-4.0", "-1.0"] and float(medians["bayes"][-1]) == 0
    calls = project.lines("calls")
    assert len(calls) == len(set(calls)) and (project / "results.compare.html").exists()
    assert project.cli(*arguments).stdout == done.stdout and project.lines("calls") == calls


def test_equal_strategies_seldom_get_a_winner():
    runs = np.minimum.accumulate(np.random.default_rng(0).random((100, 3, 10, 20)), axis=-1)
    conclusions = [verdict(dict(zip("abc", losses, strict=True)))[0] for losses in runs]
    assert sum(text.startswith("No clear winner after 20 trials: 10 seeds") for text in conclusions) >= 95


def test_of_equal_results_the_sooner_wins_and_no_result_loses():
    runs = {"late": [3, 2, 1], "soon": [1, 1, 1], "never": [np.inf] * 3}
    assert verdict({name: np.array([run] * 6) for name, run in runs.items()})[0].startswith("soon is the best")
    assert verdict({name: np.array([run]) for name, run in runs.items()})[0].startswith("No clear winner")
    assert "50% of the time: this could be chance (p = 1)" in verdict(dict.fromkeys("ab", np.ones((5, 3))))[1]
