"""Bayesian optimisation with a Gaussian process. docs/bayes.md explains it."""
