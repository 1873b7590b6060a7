"""How many times less work one tuner needs for another's final result.

Curves map a problem to an array of seeds by budget, which holds the best loss so far.
"""

import numpy as np


def win_rate(ours, theirs, names):
    """At each budget, the share of pairings in which we beat their final result. A tie is half."""
    leads = [theirs[name][None, :, -1:] - ours[name][:, None, :] for name in names]
    return np.mean([(np.sign(lead) + 1).mean(axis=(0, 1)) / 2 for lead in leads], axis=0)


def level(ours, theirs, names):
    """The first budget at which we win half the pairings; 0 if never."""
    reached = win_rate(ours, theirs, names) >= 0.5 - 1e-9
    return int(reached.argmax()) + 1 if reached.any() else 0


def speedup(ours, theirs, names):
    if needed := level(ours, theirs, names):
        return level(theirs, theirs, names) / needed
    return level(theirs, ours, names) / level(ours, ours, names)


def print_speedups(ours, peers):
    """By family, and over all problems with a 90% bootstrap interval."""
    names, rng = list(ours), np.random.default_rng(0)
    families = list(dict.fromkeys(name.split("/")[0] for name in names))
    print(f"{'over':14}", *(f"{family:>9}" for family in [*families, "all"]))
    for peer, theirs in peers.items():
        groups = [[name for name in names if name.startswith(f"{family}/")] for family in families]
        low, high = np.quantile(
            [speedup(ours, theirs, rng.choice(names, len(names))) for _ in range(200)], [0.05, 0.95]
        )
        print(
            f"{peer:14}",
            *(f"{speedup(ours, theirs, group):8.1f}x" for group in [*groups, names]),
            f"({low:.1f}-{high:.1f})",
        )
