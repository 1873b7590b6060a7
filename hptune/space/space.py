"""The search space: the map between the unit cube and parameter values, with conditions and constraints."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hptune.errors import suggest
from hptune.space.dimensions import Array, Dimension
from hptune.space.expressions import Expression
from hptune.space.parameters import Parameter
from hptune.values import Params, identity, spell


class Space:
    """A point is a row with one coordinate in [0, 1] for each parameter, and NaN for an inactive one.

    Columns are in the order of `names`: the file's order, except that parents come before their children.
    """

    def __init__(
        self, parameters: Mapping[str, Parameter], constraints: Sequence[str] = (), points: int | None = None
    ) -> None:
        self.names = parents_first(parameters)
        self.dimensions = {name: parameters[name].dimension(points) for name in self.names}
        self.column = {name: column for column, name in enumerate(self.names)}
        self.constraints = [Expression(text, self.names) for text in constraints]
        # child -> parent -> the parent's values that make the child active, by identity
        self.conditions = {
            name: {parent: wanted(self.dimensions[parent], values) for parent, values in when.items()}
            for name in self.names
            if (when := parameters[name].when)
        }
        self.finite = all(dimension.size for dimension in self.dimensions.values())
        self.ordered = np.array([dimension.ordered for dimension in self.dimensions.values()])
        # The usual distance between neighbouring values: 0 where there is no end of them, 1 for a constant.
        self.spacing = np.array([1 / (dimension.size or np.inf) for dimension in self.dimensions.values()])
        self._gates = [
            (self.column[child], self.column[parent], self.dimensions[parent].encode(list(values.values())))
            for child, parents in self.conditions.items()
            for parent, values in parents.items()
        ]

    def __len__(self) -> int:
        return len(self.names)

    def snap(self, points: Array) -> Array:
        """The nearest points of the space. A NaN that turns out to be active becomes the centre."""
        snapped = np.where(np.isnan(points), 0.5, points.clip(0, 1))
        for column, dimension in enumerate(self.dimensions.values()):
            if dimension.discrete:
                snapped[:, column] = dimension.snap(snapped[:, column])
        for child, parent, units in self._gates:
            snapped[~(np.abs(snapped[:, parent] - units[:, None]) < 1e-12).any(axis=0), child] = np.nan
        return snapped

    def decode(self, points: Array) -> list[Params]:
        units = np.where(np.isnan(points), 0.5, points.clip(0, 1))
        columns = [
            dimension.decode(column) for dimension, column in zip(self.dimensions.values(), units.T, strict=True)
        ]
        rows = [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]
        return [self.prune(row) for row in rows] if self.conditions else rows

    def encode(self, rows: Sequence[Params]) -> Array:
        """The points of parameter sets that lie in the space. A missing parameter is NaN."""
        points = np.full((len(rows), len(self)), np.nan)
        for column, (name, dimension) in enumerate(self.dimensions.items()):
            if present := [index for index, row in enumerate(rows) if name in row]:
                points[present, column] = dimension.encode([rows[index][name] for index in present])
        return points

    def is_active(self, name: str, params: Params) -> bool:
        parents = self.conditions.get(name, {})
        return all(parent in params and identity(params[parent]) in values for parent, values in parents.items())

    def prune(self, params: Params) -> Params:
        """Remove the inactive parameters from `params`, and return it."""
        for name in self.conditions:
            if name in params and not self.is_active(name, params):
                del params[name]
        return params

    def allows(self, params: Params) -> bool:
        """Whether no constraint is broken. One that names an absent parameter does not apply."""
        return all(rule.holds(params) for rule in self.constraints if all(name in params for name in rule.names))

    def contains(self, params: Params) -> bool:
        """Whether a trial's parameters, perhaps from an earlier space, respect today's bounds and constraints."""
        for name, dimension in self.dimensions.items():
            if name in params and not dimension.contains(params[name]):
                return False
        return self.allows(params)

    def is_whole(self, params: Params) -> bool:
        """Whether `params` names the active parameters and no others."""
        return params.keys() == {name for name in self.names if self.is_active(name, params)}

    def admit(self, given: Params) -> Params:
        """Some parameters' values in the space's own spelling, with the parents that they imply."""
        if unknown := given.keys() - self.dimensions.keys():
            name = min(unknown)
            raise ValueError(f"'{name}' is not a parameter. {suggest(name, self.names)}")
        params = {}
        for name, value in given.items():
            try:
                params[name] = self.dimensions[name].admit(value)
            except ValueError as error:
                raise ValueError(f"{name}: {error}. Change it, or widen the space") from None
        for name in reversed(self.conditions):
            for parent, values in self.conditions[name].items() if name in params else ():
                if identity(params.setdefault(parent, next(iter(values.values())))) not in values:
                    raise ValueError(f"{name} is inactive where {parent} is {spell(params[parent])}. Leave it out")
        return params


def wanted(parent: Dimension, values: Any) -> dict[bytes, Any]:
    """The values that a `when` entry lists, in the parent's own spelling and by identity."""
    if not parent.discrete:
        raise ValueError("it is continuous, so it would never match. Make it a choice or an int")
    admitted = [parent.admit(value) for value in (values if isinstance(values, list) else [values])]
    if not admitted:
        raise ValueError("the list is empty. Give at least one value")
    for value, reached in zip(admitted, parent.decode(parent.encode(admitted)), strict=True):
        if value != reached:
            raise ValueError(f"it never takes the value {spell(value)}. The nearest is {spell(reached)}")
    return {identity(value): value for value in admitted}


def parents_first(parameters: Mapping[str, Parameter]) -> list[str]:
    order: dict[str, None] = {}

    def visit(name: str, children: tuple[str, ...]) -> None:
        if name in children:
            raise ValueError(f"the conditions form a circle: {' -> '.join([*children, name])}. Remove one when")
        if len(children) > 50:
            raise ValueError("conditions may chain 50 deep at most")
        if name not in order:
            for parent in parameters[name].when:
                visit(parent, (*children, name))
            order[name] = None

    for name in parameters:
        visit(name, ())
    return list(order)
