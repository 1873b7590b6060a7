"""Which strategy of a comparison did best, and how sure that is."""

import math
from itertools import combinations

import numpy as np

from hptune.space.dimensions import Array
from hptune.values import count

LEVEL = 0.05  # the chance of naming a winner among strategies that are equally good, at most


def verdict(losses: dict[str, Array]) -> list[str]:
    """A conclusion, and a line for each rival. `losses` has each strategy's best so far, by seed and trial.

    A run beats another if it ends with a better result, or with the same result sooner.
    """
    from scipy.stats import mannwhitneyu

    seeds, trials = next(iter(losses.values())).shape
    if len(losses) < 2:
        return ["There is nothing to compare with. Name two or more --strategies."]
    runs = np.concatenate(list(losses.values()))
    outcomes = np.column_stack([runs[:, -1], (runs == runs[:, -1:]).argmax(axis=1)])
    places = dict(zip(losses, np.unique(outcomes, axis=0, return_inverse=True)[1].reshape(-1, seeds), strict=True))
    pairs = list(combinations(losses, 2))
    wins, chances = {}, {}
    for a, b in pairs:
        test = mannwhitneyu(places[b], places[a])
        wins[a, b], wins[b, a] = test.statistic / seeds**2, 1 - test.statistic / seeds**2
        # The leader is picked from the same runs, so every pair counts as a test (Bonferroni's correction).
        chances[a, b] = chances[b, a] = 1 if math.isnan(test.pvalue) else min(1, test.pvalue * len(pairs))
    leader, *rivals = sorted(losses, key=lambda a: -sum(wins.get((a, b), 0) for b in losses))
    close = [rival for rival in rivals if chances[leader, rival] >= LEVEL or wins[leader, rival] <= 0.5]
    if close:
        conclusion = (
            f"No clear winner after {count(trials, 'trial')}: {count(seeds, 'seed')} cannot tell {leader} "
            f"from {' or '.join(close)}. More --seeds may."
        )
    else:
        conclusion = f"{leader} is the best after {count(trials, 'trial')}, by more than chance would explain."
    return [conclusion] + [
        f"A run of {leader} beats a run of {rival} {wins[leader, rival]:.0%} of the time: "
        f"{'this could be chance' if rival in close else 'a clear lead'} ({_chance(chances[leader, rival])})."
        for rival in rivals
    ]


def _chance(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
