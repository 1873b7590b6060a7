"""The numbers that `bayes` runs on. docs/bayes.md gives each one's reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    opening: int = 2
    shrink: float = 1.2
    keep: float = 0.6
    tail: float = 1.5
    rankmix: float = 0.1
    offset: float = 0.3
    length: float = 0.0
    length_sd: float = 0.85
    cat_length: float = 0.2
    parent_length: float = -0.4
    inactive: float = 0.15
    logmix: float = 0.6
    signal: float = 0.3
    signal_sd: float = 0.85
    noise: float = -5.0
    noise_sd: float = 2.0
    add: float = -1.0
    add_sd: float = 1.0
    twin: float = 0.0
    twin_sd: float = 1.4
    quad: float = 0.4
    tie: float = 0.65
    steps: int = 7
    explore: float = 1.1
    xi: float = 0.1
    nugget: float = 1.0
    randoms: int = 200
    mutants: int = 300
    refine: int = 200
    rounds: int = 2
    parents: int = 5
    sigma: float = 0.6
    moves: float = 3.3
    cap: int = 128
    local_from: int = 48
    local_every: int = 2
    local_share: float = 0.6
    local_reach: float = 1.0
    local_xi: float = 0.0
    local_long: int = 4
    batches: int = 32
    fail_y: float = 0.1
    fail_model: int = 1
    niche: float = 0
    niche_low: float = 0.5
    thin: float = 0
    thin_power: float = 1
    thin_keep: int = 5
    de: float = 0
    de_top: int = 20
    de_f: float = 1
    cell_low: float = 0.02
    cell_high: float = 0.3
    elite: float = 0
    niche_depth: float = 20
    reference: float = 1.0
    whole_curves: int = 30
    pessimism: float = 0.4


C = Constants()
