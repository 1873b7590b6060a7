"""Trials saved: hptune against its peers at 100 trials, with best-so-far curves. The peers' runs are kept."""

import argparse
from functools import partial

import numpy as np

from benchmarks import problems
from benchmarks.speedup import print_speedups
from benchmarks.tuners import OUT, PEERS, curves, kept, tune

TRIALS = 100


@kept
def peer_losses(peer, problem, seed):
    losses = []

    def evaluate(params):
        losses.append(problems.objective(params, problem))
        return losses[-1]

    PEERS[peer](problems.space(problem), evaluate, TRIALS, seed)
    return losses


def our_losses(keys, problem, seed):
    return [trial.value for trial in tune("objective", problem, seed, budget=TRIALS, **keys).trials]


def draw(everyone, path):
    """Median regret, as a share of the way from the best result seen to random search's median at 10 trials."""
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(2, 3, figsize=(12, 6.5), sharex=True, layout="constrained")
    for panel, (family, tasks) in zip(panels.flat, problems.SUITE.items(), strict=True):
        for tuner, runs in everyone.items():
            regrets = []
            for problem in (f"{family}/{task}" for task in tasks):
                best = min(each[problem].min() for each in everyone.values())
                regrets.append((runs[problem] - best) / (np.median(everyone["random"][problem][:, 9]) - best))
            mean = np.median(regrets, axis=1).mean(axis=0)
            panel.semilogy(
                range(1, TRIALS + 1), mean.clip(1e-3), label=tuner, linewidth=2.6 if tuner == "hptune" else 1.2
            )
        panel.set_title(family)
        panel.grid(alpha=0.25)
    panels[0, 0].legend(frameon=False)
    figure.supxlabel("trials")
    figure.supylabel("regret (1 is random search at 10 trials)")
    figure.savefig(path, dpi=90)


def compare(names, peers):
    """Prints the speed-ups, and returns everyone's curves."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--gp-seeds", type=int, default=1, help="for Optuna's GP, which is slow; 0 leaves it out")
    parser.add_argument("--strategy", default="bayes")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    seeds = dict.fromkeys(peers, options.seeds) | {"optuna-gp": options.gp_seeds}
    theirs = {peer: curves(partial(peer_losses, peer), names, count) for peer, count in seeds.items() if count}
    ours = curves(partial(our_losses, {"strategy": options.strategy, "workers": options.workers}), names, options.seeds)
    print_speedups(ours, theirs)
    return {"hptune": ours} | theirs


if __name__ == "__main__":
    draw(compare(problems.PROBLEMS, PEERS), OUT / "curves.png")
    print(f"The curves are in {OUT / 'curves.png'}")
