"""A parameter's `when`, from which trials had it. It guides a search or goes into a draft, and changes no result."""

from typing import Any

from hptune.values import Params, identity

MAX_PARENT_VALUES = 100


def condition_of(name: str, space: dict[str, Any], having: list[Params], lacking: list[Params]) -> Params | None:
    """Finds a parameter, earlier in `space`, whose value tells the trials that have this one from the others.

    A value that no trial had leaves it active: an unused value does no harm.
    """
    candidates = []
    for parent in list(space)[: list(space).index(name)]:
        values = _values(space[parent])
        if values and having and all(parent in params for params in having):
            on, off = ({identity(p[parent]) for p in group if parent in p} for group in (having, lacking))
            places = [place for place, value in enumerate(values) if identity(value) in off]
            if space[parent]["type"] == "int" and places:  # a count, as of layers, switches on from some value
                off = set(map(identity, values[: places[-1] + 1]))
            active = [value for value in values if identity(value) not in off]
            if off and active and not on & off:
                # Among those that fit by chance, the one with the fewest values is the least likely to.
                candidates.append((len(values), parent, active))
    if not candidates:
        return None
    _, parent, active = min(candidates, key=lambda candidate: candidate[0])
    return {parent: active if len(active) > 1 or isinstance(active[0], list) else active[0]}


def _values(spec: dict[str, Any]) -> list[Any]:
    if spec["type"] == "int" and spec["high"] - spec["low"] < MAX_PARENT_VALUES:
        return list(range(spec["low"], spec["high"] + 1, spec.get("step") or 1))
    return spec.get("values", [])
