from dataclasses import dataclass


@dataclass
class Constants:
    opening: int = 5
    centre: float = 1
    shrink: float = 1.0
    keep: float = 0.5
    tail: float = 1.0
    rankmix: float = 0.0
    offset: float = 0.0
    length: float = 0.0
    length_power: float = 0.5
    length_sd: float = 1.0
    cat_length: float = 0.0
    parent_length: float = 0.0
    inactive: float = 0.2
    signal: float = 0.0
    signal_sd: float = 1.0
    noise: float = -6.0
    noise_sd: float = 2.0
    add: float = -1.0
    add_sd: float = 1.0
    quad: float = 0.5
    cubic: float = 0.2
    add_cat: float = 1.0
    tie: float = 0.5
    rough: float = 0
    steps: int = 12
    jitter: float = 0.0
    explore: float = 1.0
    xi: float = 0.0
    bowl: float = 0.0
    randoms: int = 100
    mutants: int = 300
    parents: int = 5
    rounds: int = 2
    refine: int = 120
    sigma: float = 0.25
    moves: float = 2.0
    cap: int = 150
    near: float = 0.7
    batch: int = 60
    refit: int = 8


C = Constants()
