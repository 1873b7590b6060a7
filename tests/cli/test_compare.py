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
