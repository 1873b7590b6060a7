"""One HTML file that needs no network."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader
from plotly.offline import get_plotlyjs

from hptune import __version__
from hptune.errors import InputError
from hptune.report import charts
from hptune.report.advice import advice
from hptune.report.importance import study
from hptune.report.parameter_charts import ParameterCharts
from hptune.results.files import own_name, replacing, starts_with
from hptune.results.results import Results
from hptune.space.dimensions import Array
from hptune.values import brief, count, duration, is_number, printable, spell

MARK = b"<!doctype html><!-- hptune -->"
MAX_ROWS = 500
MAX_CELLS = 25_000
MAX_CAUSES = 20


def write_report(results: Results, output: Path | None = None) -> Path:
    if output and output.exists() and not starts_with(output, MARK):
        raise InputError(f"{output} exists and is not an hptune report. Choose another --output")
    found = study(results)
    overview = [*(charts.pareto(results) if results.goal.tradeoff else ()), *charts.progress(results)]
    wide, slices = [], []
    if found and found.trials:
        parameters = ParameterCharts(found, results)
        overview += [*charts.importance(found, results.goal.metrics[0]), *parameters.map()]
        wide, slices = list(parameters.parallel()), list(parameters.slices())
    by_number = {trial.number: trial for trial in results.trials if trial.failed}
    failures = [(cause, numbers, by_number[numbers[0]]) for cause, numbers in results.failures().items()]
    return _write(
        output or own_name(results.files.sibling(".html"), MARK),
        "report.html",
        results=results,
        live=results.files.is_locked(),
        advice=advice(results, found),
        overview=[*overview, *charts.curves(results)],
        wide=wide,
        slices=slices,
        timeline=list(charts.timeline(results)),
        table=_table(results),
        failures=failures[:MAX_CAUSES],
        thinned=len(results.ranked) > charts.MAX_DOTS,
    )


def write_comparison(results: Results, quantiles: dict[str, list[Array]], seeds: int) -> Path:
    path, figures = own_name(results.files.sibling(".html"), MARK), list(charts.comparison(results.goal, quantiles))
    return _write(path, "comparison.html", results=results, figures=figures, seeds=seeds)


def _table(results: Results) -> tuple[list[str], list[list[Any]]]:
    names, metrics = results.parameter_names(results.ranked[:MAX_ROWS]), results.goal.metrics
    header = ["rank", "trial", *metrics, *["stderr", "count"] * results.repeated, *names, "time (s)"]
    return header, [
        [place, trial.number, *(trial.metrics[name] for name in metrics)]
        + [trial.stderr or 0, trial.count] * results.repeated
        + [*(trial.params.get(name, "") for name in names), round(trial.seconds, 3)]
        for place, trial in enumerate(results.ranked[: min(MAX_ROWS, MAX_CELLS // len(header))], 1)
    ]


def _write(path: Path, template: str, **context: Any) -> Path:
    environment = Environment(
        loader=PackageLoader("hptune.report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {
        "brief": brief,
        "count": count,
        "duration": duration,
        "is_number": is_number,
        "spell": spell,
    }
    # msgspec writes NaN as null, which Plotly draws as a gap. Jinja's `tojson` then makes it safe in a script.
    environment.policies["json.dumps_function"] = lambda chart, **_: msgspec.json.encode(asdict(chart)).decode()
    page = environment.get_template(template).render(plotly=get_plotlyjs(), version=__version__, **context)
    with replacing(path) as file:
        file.write(MARK + page.encode())
    return path
