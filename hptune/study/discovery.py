"""The space of an experiment that has none: whatever its objective has suggested so far."""

import math
from typing import Any

from hptune.space.inference import condition_of
from hptune.storage.trial import Trial
from hptune.values import identity

INFERRED_UNTIL = 200  # trials, after which an unused value no longer starts a search for a condition

Spec = dict[str, Any]


def widened(known: dict[str, Spec], asked: dict[str, Spec]) -> dict[str, Spec]:
    """Where a parameter's range differs between trials, one that holds them all."""
    return known | {name: _hull(known.get(name, spec), spec) for name, spec in asked.items()}


def _hull(old: Spec, new: Spec) -> Spec:
    if old == new or old["type"] != new["type"]:
        return new
    if new["type"] == "choice":
        return new | {"values": list({identity(value): value for value in old["values"] + new["values"]}.values())}
    hull = {"low": min(old["low"], new["low"]), "high": max(old["high"], new["high"]), "log": old["log"] and new["log"]}
    step = new.get("step")
    is_one_lattice = step and step == old.get("step") and abs(math.remainder(old["low"] - new["low"], step)) < 1e-9
    return {"type": new["type"], **hull, **({"step": step} if is_one_lattice else {})}


def space_of(suggested: dict[str, Spec], trials: list[Trial]) -> dict[str, Spec]:
    """A trial that failed or was stopped may not have reached a suggestion, so only the others can lack one."""
    space = {name: _parameter(spec) for name, spec in suggested.items()}
    for name, spec in space.items():
        lacking = [trial.params for trial in trials if trial.status == "ok" and name not in trial.params]
        having = [trial.params for trial in trials if name in trial.params]
        if lacking and (when := condition_of(name, space, having, lacking)):
            spec["when"] = when
    return space


def _parameter(spec: Spec) -> Spec:
    if spec["type"] == "choice":
        return dict(spec)
    low, high, step = spec["low"], spec["high"], spec.get("step")
    if high - low < (step or 0) * (1 - 1e-9) or high == low:
        return {"type": "choice", "values": [low]}
    if spec["log"]:
        kind = {"type": "int", "log": True} if spec["type"] == "int" else {"type": "loguniform"}
        return kind | {"low": low, "high": high}
    return {key: value for key, value in spec.items() if key != "log"}
