"""A finite space's combinations: counted, numbered and listed without holding them in memory."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import shake_128
from itertools import product
from typing import NamedTuple

from hptune.space.expressions import Expression
from hptune.space.space import Space
from hptune.values import Params, identity

MAX_ENUMERATED = 1_000_000  # combinations of parameters that constraints tie together
SAMPLES = 100_000  # for an estimate, past that limit


@dataclass
class Branch:
    """`size` combinations: `name` takes each of `indices`, with every combination of the independent `parts`."""

    name: str
    indices: Sequence[int]
    width: int  # len(indices), which a huge range cannot report
    parts: list[list["Branch"]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sizes = [sum(branch.size for branch in part) for part in self.parts]
        self.size: int = self.width * math.prod(self.sizes)


class Rule(NamedTuple):
    """A constraint or a formula, as a test of searched parameters."""

    names: list[str]
    holds: Callable[[Params], bool]
    needs_all: bool  # whether it lapses where one of `names` is inactive


def _rules(space: Space, constraints: Sequence[Expression]) -> list[Rule]:
    direct = [rule for rule in constraints if space.column.keys() >= set(rule.names)]
    indirect = [rule.names for rule in constraints if rule not in direct] + [[name] for name in space.formulas]
    return [Rule(rule.names, rule.holds, True) for rule in direct] + [
        Rule(space.inputs(names), space.allows, False) for names in indirect
    ]


class TooManyError(Exception):
    pass


class Combinations:
    """All combinations, which can be fetched by number; or given its `constraints`, those that the space allows."""

    def __init__(
        self, space: Space, constraints: Sequence[Expression] | None = None, allowance: int = MAX_ENUMERATED
    ) -> None:
        self.space, self._allowance = space, allowance
        rules = [] if constraints is None else _rules(space, constraints)
        self._root = Branch("", [0], 1, self._split(space.names, {}, rules))
        self.size = self._root.size

    def _spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise TooManyError

    def _split(self, names: list[str], chosen: Params, rules: list[Rule]) -> list[list[Branch]]:
        """Group the parameters that may still be active by what ties them together, and branch each group."""
        groups: dict[str, set[str]] = {}
        ties = []
        for name in names:
            parents = self.space.conditions.get(name, {})
            if all(p in groups or (p in chosen and identity(chosen[p]) in parents[p]) for p in parents):
                groups[name] = {name}
                ties.append([name, *parents])
        rules = [rule for rule in rules if not rule.needs_all or all(n in groups or n in chosen for n in rule.names)]
        if not all(rule.holds(chosen) for rule in rules if groups.keys().isdisjoint(rule.names)):
            return [[]]
        for tie in [*ties, *(rule.names for rule in rules)]:
            merged = set().union(*(groups[name] for name in tie if name in groups))
            groups.update(dict.fromkeys(merged, merged))
        ordered = {id(group): sorted(group, key=self.space.column.__getitem__) for group in groups.values()}
        return [
            self._branch(group, chosen, [rule for rule in rules if set(rule.names).intersection(group)])
            for group in ordered.values()
        ]

    def _branch(self, names: list[str], chosen: Params, rules: list[Rule]) -> list[Branch]:
        gates = [(p, values) for name in names for p, values in self.space.conditions.get(name, {}).items()]
        parent = next((name for name in names if name in dict(gates)), None)
        if parent is None:
            size = self._enumerate(names, chosen, rules) if rules else self._size(names[0])
            return [Branch(names[0], range(size), size)]
        # Values of the parent that switch the same children on, and that no rule reads, share one branch.
        self._spend(self._size(parent) * bool(rules))
        ruled = any(parent in rule.names for rule in rules)
        dimension, alike = self.space.dimensions[parent], dict[object, list[int]]()
        for index in range(self._size(parent)):
            key = identity(dimension.value(index))
            kind = index if ruled else tuple(key in values for name, values in gates if name == parent)
            alike.setdefault(kind, []).append(index)
        rest = [name for name in names if name != parent]
        return [
            Branch(parent, group, len(group), self._split(rest, chosen | {parent: dimension.value(group[0])}, rules))
            for group in alike.values()
        ]

    def _size(self, name: str) -> int:
        return self.space.dimensions[name].size or 0

    def _enumerate(self, names: list[str], chosen: Params, rules: list[Rule]) -> int:
        self._spend(math.prod(map(self._size, names)))
        columns = [map(self.space.dimensions[name].value, range(self._size(name))) for name in names]
        params, kept = dict(chosen), 0
        for values in product(*columns):
            params.update(zip(names, values, strict=True))
            kept += all(rule.holds(params) for rule in rules)
        return kept

    def __getitem__(self, number: int) -> Params:
        params: Params = {}
        stack = [(self._root, number)]
        while stack:
            branch, number = stack.pop()
            for part, size in zip(branch.parts, branch.sizes, strict=True):
                number, rest = divmod(number, size)
                for option in part:
                    if rest < option.size:
                        stack.append((option, rest))
                        break
                    rest -= option.size
            if branch is not self._root:
                params[branch.name] = self.space.dimensions[branch.name].value(branch.indices[number])
        return self.space.prune({name: params[name] for name in self.space.names if name in params})


def count_combinations(space: Space) -> tuple[int, bool]:
    """How many combinations keep the constraints, and whether that is exact."""
    try:
        return Combinations(space, space.constraints).size, True
    except TooManyError:
        everything, rng = Combinations(space), random.Random(0)
        kept = sum(space.allows(everything[rng.randrange(everything.size)]) for _ in range(SAMPLES))
        return everything.size * kept // SAMPLES, False


def shuffled(space: Space, seed: int) -> Iterator[Params]:
    """Every combination once, constraints aside, ordered by a Feistel cipher on its number."""
    combinations = Combinations(space)
    bits = max(4, (combinations.size.bit_length() + 1) // 2)
    mask = (1 << bits) - 1
    for counter in range(1 << 2 * bits):
        left, right = counter >> bits, counter & mask
        for turn in range(6):
            digest = shake_128(b"%d %d %x" % (seed, turn, right)).digest(bits // 8 + 1)
            left, right = right, left ^ (int.from_bytes(digest) & mask)
        if (number := left << bits | right) < combinations.size:
            yield combinations[number]


def lexicographic(space: Space) -> Iterator[Params]:
    """Every combination that keeps the constraints, with the last parameter changing fastest."""
    stack: list[Iterator[Params]] = [filter(space.allows, [{}])]

    def extend(params: Params, name: str) -> Iterator[Params]:
        if not space.is_active(name, params):
            return iter([params])
        dimension = space.dimensions[name]
        return filter(space.allows, (params | {name: dimension.value(i)} for i in range(dimension.size or 0)))

    while stack:
        if (params := next(stack[-1], None)) is None:
            stack.pop()
        elif len(stack) > len(space):
            yield space.prune(dict(params))
        else:
            stack.append(extend(params, space.names[len(stack) - 1]))
