"""Problems that break tuners: bayes against random search, by the true loss of the best trial."""

import math
import random

import numpy as np

from tests.support import UNIT, simulate

CUBE = {f"x{i}": UNIT for i in range(5)}


def bowl(params):
    return sum((params[f"x{i}"] - 0.2 - 0.13 * i) ** 2 for i in range(5))


def exactly(loss, rng):
    return loss


# The true loss, what the tuner is told of it, and the experiment's keys.
PROBLEMS = {
    "constant": (lambda p: 1.0, exactly, {}),
    "plateaus": (lambda p: math.floor(5 * bowl(p)), exactly, {}),
    "noise as large as the signal": (bowl, lambda loss, rng: loss + rng.gauss(0, 0.3), {}),
    "near 1e-12": (bowl, lambda loss, rng: 1e-12 * (1 + loss), {}),
    "near 1e12": (bowl, lambda loss, rng: 1e12 + loss, {}),
    "huge outliers": (bowl, lambda loss, rng: 1e30 if rng.random() < 0.15 else loss, {}),
    "on a bound": (lambda p: bowl(p | {"x0": 0.2}) + p["x0"], exactly, {}),
    "in a corner": (lambda p: sum(abs(p[f"x{i}"] - i % 2) for i in range(5)), exactly, {}),
    "5 of 100 matter": (bowl, exactly, {"space": {f"x{i}": UNIT for i in range(100)}}),
    "a choice of 500": (
        lambda p: bowl(p) + random.Random(p["c"]).random(),
        exactly,
        {"space": CUBE | {"c": [f"v{i}" for i in range(500)]}},
    ),
    "0.1% allowed": (bowl, exactly, {"constraints": "x0 + x1 + x2 <= 0.182"}),
    "half fails": (lambda p: bowl(p) if p["x1"] + p["x2"] < 1 else None, exactly, {}),
    "half fails, beside the best": (lambda p: bowl(p) if p["x0"] > 0.5 else None, exactly, {}),
    "a bad start": (bowl, exactly, {"start": {"x0": 1, "x1": 1, "x2": 1, "x3": 0, "x4": 0}}),
}


def search(name, strategy, seed, trials):
    (true, told, keys), rng = PROBLEMS[name], random.Random(seed)
    return simulate(lambda p: told(true(p), rng), trials, **({"space": CUBE} | keys), strategy=strategy, seed=seed)


def final_loss(name, strategy, seed, trials):
    best = min((trial for trial in search(name, strategy, seed, trials) if trial.ranks), key=lambda trial: trial.value)
    return PROBLEMS[name][0](best.params)


if __name__ == "__main__":
    print(f"{'median of 10 seeds at 100 trials':32} {'bayes':>9} {'random':>9}")
    for name in PROBLEMS:
        losses = [np.median([final_loss(name, each, seed, 100) for seed in range(10)]) for each in ("bayes", "random")]
        late = [
            trial.failed for seed in range(10 * ("fails" in name)) for trial in search(name, "bayes", seed, 100)[30:]
        ]
        print(
            f"{name:32}",
            *(f"{loss:9.2g}" for loss in losses),
            f"{np.mean(late):.0%} fail after trial 30" if late else "",
        )
