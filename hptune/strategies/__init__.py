"""Ways to choose points. A strategy knows the space and the history, and always minimises."""

from importlib import import_module

from hptune.strategies.base import History, Strategy

__all__ = ["History", "Strategy", "built_in"]

_HOMES = {"random": "sampling", "sobol": "sampling", "bayes": "bayes.strategy"}


def built_in(name: str) -> type[Strategy]:
    """Imported on demand, since some bring SciPy with them."""
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, name)}"), name.title())
