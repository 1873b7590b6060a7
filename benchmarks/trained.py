"""Trials saved on models that really train, none of which the constants are fitted on."""

from benchmarks import trials, unseen

if __name__ == "__main__":
    trials.compare(unseen.PROBLEMS, ["optuna-tpe", "optuna-gp"])
