"""The numbers that `bayes` runs on. docs/bayes.md gives each one's reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mood:
    """How candidates are scored."""

    explore: float  # a factor on the standard deviation
    margin: float = 0.0  # that an improvement must clear
    near: float = 0.0  # the penalty for each length scale away from the best trial
    apart: float = 0.0  # the reward for the logarithm of the distance to the nearest trial
    luck: float = 1.0  # the share of the noise that counts as a chance to improve


@dataclass(frozen=True)
class Constants:
    # Opening
    spread: float = 1.75  # how far the second point is pushed outwards
    branches_until: int = 16  # the trial up to which every branch of a conditional space is given its turns

    # Warping
    keep: float = 0.35  # the share of the losses that keep their spacing
    tail: float = 1.25  # how far the rest are stretched
    logarithm: float = 1.1  # the weight of the log of the gap to the best, beside that map
    failure: float = 0.1  # how far beyond the worst a failure lies, as a share of the range
    offset: float = 0.3  # the prior mean lies this many standard deviations on the bad side

    # Features
    bend: float = 0.8  # how far a plain positive range is bent towards its logarithm
    inactive: float = 0.3  # the distance between a parameter's being active and not
    square: float = 0.9  # the weight of the additive squares
    cliff: float = 2.5  # and of the terms that rise towards each bound
    steepness: float = 3.3  # of those

    # Priors, normal in the logarithm. A length scale's is around a sixth of the count of active parameters.
    length_sd: float = 0.95
    category_length: float = 1.4
    category_effect: float = -0.4  # on the size of the additive terms
    parent_effect: float = 1.5  # the same, for a parameter that switches others on
    variances: tuple[float, ...] = (0.45, -1.7, -0.7, -5.3)  # signal, additive, twin and noise
    variance_sds: tuple[float, ...] = (0.85, 1.3, 1.7, 1.75)
    tie: float = 0.7  # how strongly a short length scale raises its parameter's additive variance
    pairs: float = 0.33  # the weight of the products of two additive terms
    steps: int = 5  # of the fit
    first_step: float = 0.42  # in prior standard deviations

    # Acquisition
    usual: Mood = Mood(0.8, near=1.0, apart=0.7)
    noisy: Mood = Mood(1.0, margin=0.1, apart=1.0, luck=0)
    long_run: Mood = Mood(0.25)
    ambition: float = 0.15  # a further margin, for each factor of e by which the trials fall short of `local_from`

    # Candidates
    randoms: int = 200
    mutants: tuple[int, ...] = (300, 200, 200)  # in each round
    parents: int = 3
    sigma: float = 0.62  # a mutation's size in the first round
    shrink: float = 0.43  # and its factor from round to round
    moves: float = 2.6  # parameters that a mutation changes

    # Local models and long runs
    local_from: int = 48
    local_share: float = 0.6  # of the trials
    long_from: int = 128  # the trial at which batches start
    cap: int = 192  # points in a model
    batches: int = 32  # for each doubling of the trials
    thinning: float = 0.7  # the chance that a local model sees only the best point of each cell
    cells: tuple[float, float] = (0.015, 0.35)  # the range of those cells' widths
    turning: float = 0.7  # the chance that it is turned to its points' principal axes
    least_axis: float = 0.4  # in steps between discrete values

    # Cost
    cost_power: float = 0.35  # cost is presumed to grow as this power of each whole number
    cost_power_sd: float = 0.45
    cost_other_sd: float = 0.45  # of the log cost, across another number's range or between a category's values
    cost_branch_sd: float = 1.0  # the same, for a category that switches other parameters on
    cost_curvature: float = 0.5  # of what the power law leaves out
    cost_noise: float = 0.2
    cost_opening: float = 0.15  # the place in its range at which a whole number opens
    cost_weight: float = 1.8  # the power of the cost by which improvement is divided at first
    cost_cooling: float = 1.0  # it falls as this power of the share of the budget that is left
    cost_caution: float = 0.7  # standard deviations by which the unknown is presumed dearer
    cost_floor: float = 0.3  # added to each cost, as a share of the budget for each trial

    whole_curves: int = 30  # from which the ends of stopped trials are estimated


C = Constants()
