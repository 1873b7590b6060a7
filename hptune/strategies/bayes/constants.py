"""The numbers that `bayes` runs on. docs/bayes.md gives each one's reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # Warping
    keep: float = 0.6  # the share of the losses that keep their spacing
    tail: float = 1.5  # how far the rest are stretched
    failure: float = 0.1  # how far beyond the worst a failure lies, as a share of the range
    offset: float = 0.3  # the prior mean lies this many standard deviations on the good side

    # Features
    bend: float = 0.6  # how far a plain positive range is bent towards its logarithm
    inactive: float = 0.15  # the distance between a parameter's being active and not
    square: float = 0.4  # the weight of the additive squares, beside the linear terms

    # Priors, normal in the logarithm. A length scale's is around sqrt(active parameters / 6).
    length_sd: float = 0.85
    category_length: float = 0.2
    parent_length: float = -0.4
    variances: tuple[float, ...] = (0.3, -1.0, 0.0, -5.0)  # signal, additive, twin and noise
    variance_sds: tuple[float, ...] = (0.85, 1.0, 1.4, 2.0)
    tie: float = 0.65  # how strongly a short length scale raises its parameter's additive variance
    steps: int = 7  # of the fit

    # Acquisition, as (a factor on the standard deviation, a margin that an improvement must clear)
    roaming: tuple[float, float] = (1.1, 0.1)
    refining: tuple[float, float] = (1.1, 0.0)
    long_run: tuple[float, float] = (0.25, 0.0)

    # Candidates
    randoms: int = 200
    mutants: tuple[int, ...] = (300, 200, 200)  # in each round
    parents: int = 5
    sigma: float = 0.6  # a mutation's size in the first round; it halves in each
    moves: float = 3.0  # parameters that a mutation changes

    # Local models and long runs
    local_from: int = 48
    local_share: float = 0.6  # of the trials
    cap: int = 128  # points in a model, and the trial at which batches start
    batches: int = 32  # for each doubling of the trials
    thinning: float = 0.8  # the chance that a local model sees only the best point of each cell
    cells: tuple[float, float] = (0.015, 0.35)  # the range of those cells' widths

    # Trials that were stopped early
    whole_curves: int = 30
    pessimism: float = 0.4  # standard errors added to an estimate


C = Constants()
