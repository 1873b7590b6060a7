"""The numbers that the search runs on. docs/bayes.md and docs/cost.md use the same terms."""

from dataclasses import dataclass, field
from typing import TypeVar

Number = TypeVar("Number", int, float)


def fitted(value: Number, **step: float) -> Number:
    """A value that `make refit` sets. It tries values that are one step away: `times` a factor, or `plus` a term."""
    return field(default=value, metadata=step)


@dataclass
class Constants:
    # The opening
    count_opening: float = fitted(0.67, plus=0.08)  # the place in its range at which a log-scaled count opens
    spread: float = fitted(1.8, times=1.3)  # how far the second point is pushed outwards
    branches_until: int = 16  # the trial up to which every branch of a conditional space is given its turns

    # The warping of the losses
    linear_share: float = fitted(0.36, times=1.35)  # of the losses, the best, which keep their spacing
    tail: float = fitted(1.15, times=1.35)  # how far the rest are stretched
    log_weight: float = fitted(0.7, times=1.6)  # of the logarithm of the gap to the best
    log_scale: float = fitted(0.6, times=1.8)  # the gap, in median gaps, below which that logarithm is linear
    failure: float = 0.1  # how far beyond the worst a failure lies, as a share of the range

    # The features
    input_warp: float = 0.8  # how far a plain positive range is moved towards its logarithm
    inactive: float = 0.3  # the distance between a parameter's being active and not
    quadratic: float = fitted(0.78, times=1.5)  # the weights of basis functions, beside the linear one's √3
    boundary: float = fitted(2.4, times=1.5)
    steepness: float = 3.5  # of the boundary functions

    # The prior mean, in standard deviations of the warped losses
    offset: float = fitted(0.25, plus=0.25)  # the unknown is presumed this much worse than the trials' mean
    log_curvature: float = fitted(0.35, plus=0.2)  # a log-scaled number is presumed best inside its range
    count_slope: float = fitted(0.3, plus=0.2)  # and, if it is a count, better when larger
    trend_sd: float = fitted(1.3, times=2)  # how freely the data rescale those two, as a shared basis function

    # The priors of the kernel, normal in the logarithm
    length: float = fitted(0.16, times=1.35)  # for each active parameter
    length_sd: float = fitted(0.9, times=1.3)
    log_length: float = fitted(-0.3, plus=0.3)  # added for a log-scaled number
    category_length: float = fitted(1.0, plus=0.4)
    log_amplitude: float = fitted(-0.4, plus=0.3)  # likewise, for the amplitude of a parameter's basis functions
    category_amplitude: float = fitted(-0.8, plus=0.35)
    parent_amplitude: float = fitted(1.4, plus=0.4)  # for a parameter that switches others on
    signal: float = fitted(0.55, plus=0.5)  # the four variances
    additive: float = fitted(-1.55, plus=0.5)
    shared: float = fitted(-0.8, plus=0.6)
    noise: float = fitted(-5.1, plus=0.8)
    variance_sds: tuple[float, ...] = (1.0, 1.3, 1.7, 1.5)
    noise_growth: float = fitted(0.4, plus=0.35)  # of the log noise variance, with the warped loss
    coupling: float = fitted(0.85, plus=0.25)  # a parameter's amplitude falls as this power of its length scale
    interaction: float = fitted(0.22, times=1.8)  # the weight of the products of two basis functions
    steps: int = 7  # of the fit
    first_step: float = 0.42  # in prior standard deviations

    # The acquisition
    exploration: float = fitted(0.72, times=1.25)  # a factor on the standard deviation
    margin: float = fitted(0.26, plus=0.06)  # that an improvement must clear, times log(margin_until / trials)
    margin_until: int = fitted(80, times=1.4)
    locality: float = fitted(1.15, plus=0.4)  # the penalty for each length scale away from the best trial
    novelty: float = fitted(0.75, plus=0.3)  # the reward for the logarithm of the distance to the nearest trial
    noisy_margin: float = 0.1  # added once repeats have measured noise
    noisy_novelty: float = 1.0
    batch_exploration: float = 0.25  # a batch already spreads out

    # The candidates
    randoms: int = 200
    mutants: tuple[int, ...] = (300, 200, 200)  # in each round
    parents: int = 3
    sigma: float = fitted(0.58, times=1.3)  # a mutation's size in the first round
    shrink: float = fitted(0.56, times=1.25)  # and its factor from round to round
    moves: float = fitted(2.2, times=1.25)  # parameters that a mutation changes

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

    whole_curves: int = 30  # from which the ends of stopped trials are estimated

    # The model of cost, in its logarithm
    cost_power: float = fitted(0.19, plus=0.2)  # cost is presumed to grow as this power of each count
    cost_power_sd: float = fitted(0.47, times=1.5)
    cost_other_sd: float = fitted(0.46, times=1.6)  # across another number's range, or for a category's value
    cost_branch_sd: float = 1.0  # for a category that switches other parameters on
    cost_curvature: float = 0.5  # of what the power law leaves out
    cost_noise: float = 0.2

    # The search under a budget of time or cost
    cost_opening: float = fitted(0.25, times=1.8)  # the place in its range at which a count opens
    cost_weight: float = fitted(2.09, times=1.5)  # the power of the cost by which improvement is divided at first
    cost_cooling: float = fitted(1.05, times=1.8)  # it falls as this power of the share of the budget that is left
    cost_caution: float = fitted(1.15, plus=0.6)  # standard deviations by which the unknown is presumed dearer
    cost_floor: float = 0.3  # added to each cost, in budgets for one trial


C = Constants()
