"""The user's own strategy class, with its mistakes turned into messages."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from hptune.errors import InputError, RunError
from hptune.space.space import Space
from hptune.strategies.base import Candidates, History, Strategy


class Own(Strategy):
    def __init__(self, space: Space, seed: int, make: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(space, seed)
        try:
            self._strategy = make(space, seed, **options)
            self._propose = self._strategy.propose
        except InputError:
            raise
        except Exception as error:
            fix = "It needs __init__(self, space, seed, **options) and propose(self, history)"
            raise InputError(f"the strategy could not be made: {error!r}. {fix}", "strategy") from None
        self.adaptive = getattr(self._strategy, "adaptive", True)

    def propose(self, history: History) -> Candidates:
        try:
            for candidate in self._propose(history):
                if not isinstance(candidate, dict):
                    yield np.asarray(candidate, dtype=float).reshape(-1, len(self.space))
                elif self.space.is_whole(params := self.space.admit(self.space.prune(dict(candidate)))):
                    yield params
                else:
                    raise ValueError(f"{candidate} lacks an active parameter")
        except InputError:
            raise
        except Exception:
            raise RunError(f"The strategy failed:\n{traceback.format_exc()}".strip()) from None
