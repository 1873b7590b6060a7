"""What to search for a setting, and which metric to suggest, judged by names and defaults."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hptune.values import is_number

MAX_CHOICES = 12
MAX_SUGGESTIONS = 4

# Words in the names of settings that say where and how a program runs, or what task it does, rather than how well.
_PLUMBING = (
    r"seeds?|random_state|verbos\w*|debug|quiet|jobs|workers?|threads|n?procs?|processes|(?<!per_)devices?|n?gpus?|cpus?|cuda"
    r"|mps|accel\w*|port|folds?|splits?|cv|log(?!_std)|logging|logger|save|print|interval|freq|every|(?<!lora_)rank"
    r"|world|nodes|dist|distributed|backend|path|dir|file|resume|checkpoint|ckpt|dataset|mode|task|timeout|version|id"
    r"|n?classes|labels|vocab|test|eval|val|valid|validation|wandb|dry|limit|max_steps|(?:num|n|max|total)_samples"
    r"|(?:in|input|out|output)_(?:dim|size|channels|chans|features)|(?<!warmup_)n?epochs?|timesteps|episodes|metric"
    r"|hub|dataloader"
)
# Switches that change a model. Any other might as well skip the training, or delete something.
_MODELLING = (
    r"nesterov|amsgrad|bn|\w*norm\w*|aug\w*|bidirectional|residual|tied|bias|mixup|cutmix|ema|swa|cosine|anneal|gae"
    r"|attention|dropout|shuffle|bootstrap|balanced?"
)
_LOGARITHMIC = r"lr|learning_rate|eta|weight_decay|wd|alpha|lambda|reg\w*|eps\w*|tol\w*|c|l1|l2"
_PENALTIES = r"weight_decay|wd|l1|l2|reg\w*"
_SCORES = r"acc\w*|auc|auroc|f1|score|reward|return|precision|recall|r2|bleu|rouge\w*|map|iou|fitness|top[15]"
_LOSSES = r"loss|err\w*|r?mse|mae|cost|perplexity|ppl"


@dataclass
class Setting:
    """An argument of a function, an option of a script, or a key of a config."""

    name: str
    default: Any = None
    required: bool = False
    kind: str = ""  # int, float or bool, where it is declared
    choices: list[Any] | None = None


def _named(name: str, words: str) -> bool:
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(re.search(rf"(?:^|_)(?:{words})(?:_|$)", spaced))


def changes_model(name: str) -> bool:
    return _named(name, _MODELLING)


def per_trial(setting: Setting) -> str | None:
    """The placeholder for a seed, or for where a program saves. Another seed than 0 would change the start point."""
    name, default = setting.name.replace("-", "_").lower(), setting.default
    if re.fullmatch(r"(random_|manual_)?seed|random_state", name) and setting.kind != "str" and default in (0, None):
        return "{trial.seed}"
    if setting.choices or not isinstance(default, str | None):
        return None
    if re.fullmatch(r"(out|output|save|default_root)_?(dir|folder)", name):
        return "{trial.dir}"
    if re.fullmatch(r"out|output|(out|output|save)_?(path|file)", name) and re.fullmatch(r"[\w./-]+", default or ""):
        path = Path(default or "")
        return f"{{trial.dir}}/{path.name}" if path.suffix else "{trial.dir}"
    return None


def guess(setting: Setting) -> Any:
    """What to search, or None to leave the setting alone."""
    name, default = setting.name, setting.default
    if _named(name, _PLUMBING):
        return None
    if setting.choices:
        return setting.choices if 1 < len(setting.choices) <= MAX_CHOICES else None
    name = name.rpartition(".")[2]
    if setting.required:
        default = 0.01 if _named(name, _LOGARITHMIC) else {"int": 4, "float": 0.3, "bool": False}.get(setting.kind)
    if isinstance(default, bool):
        return [default, not default]
    if default in (None, -1, 0) and _named(name, "max_depth"):  # each library has its own word for no limit
        return {"type": "int", "low": 2, "high": 16, "also": [default]}
    if default == 0 and _named(name, _PENALTIES):
        return {"type": "loguniform", "low": 1e-6, "high": 0.1, "also": [default]}
    if not (is_number(default) and math.isfinite(default) and abs(default) < 1e15):
        return None
    if default == -1:  # off or all, which says nothing about the other values' size
        return {"type": "int", "low": 2, "high": 16, "also": [-1]} if _named(name, "depth") else None
    if isinstance(default, int) and setting.kind != "float" and not _is_real(name, default, setting.kind):
        return _whole_range(default)
    return _real_range(name, default)


def _is_real(name: str, value: int, kind: str) -> bool:
    """Whether a whole default is only a short way to write a float."""
    return kind != "int" and (_named(name, _LOGARITHMIC) or (value in (0, 1) and _named(name, "dropout|momentum")))


def _whole_range(value: int) -> dict[str, Any]:
    if value < 8:
        return {"type": "int", "low": min(1, 2 * value), "high": max(4, 2 * value)}
    return {"type": "int", "low": value // 4, "high": value * 4, "log": True}


def _real_range(name: str, value: float) -> dict[str, Any]:
    """A range that holds `value`, on the scale that its name and size suggest."""
    if value <= 0:
        high = 0.5 if _named(name, "dropout|drop|smoothing") else 0.99 if _named(name, "momentum") else max(1, -value)
        return {"type": "uniform", "low": 3 * value, "high": high}
    if value < 0.01 or (_named(name, _LOGARITHMIC) and not 0.5 < value < 1 and not _named(name, "gamma|decay_rate")):
        high = min(1.0, value * 30) if value < 1 and _named(name, "lr|learning_rate|eta") else value * 30
        return {"type": "loguniform", "low": _round(value / 30), "high": _round(high)}
    if value < 0.5:
        return {"type": "uniform", "low": 0, "high": min(0.9, max(0.5, _round(2 * value)))}
    if value < 1:
        return {"type": "uniform", "low": round(max(0.1, 1 - 5 * (1 - value)), 9), "high": round(0.9 + value / 10, 12)}
    if value == 1 and _named(name, r"\w*sample\w*|frac\w*|ratio|prob\w*|gamma"):
        return {"type": "uniform", "low": 0.3, "high": 1}
    return {"type": "loguniform", "low": _round(value / 4), "high": _round(value * 4)}


def _round(value: float) -> float:
    return float(f"{value:.2g}")


def goals(names: Iterable[str]) -> list[tuple[str, str]]:
    """The names that look like metrics, each with its likely direction, and those of held-out data first."""
    metrics = [name for name in dict.fromkeys(names) if _named(name, f"{_SCORES}|{_LOSSES}")]
    metrics.sort(key=lambda name: (not _named(name, "val|valid|validation|eval|dev"), _named(name, "train")))
    return [("minimize" if _named(name, _LOSSES) else "maximize", name) for name in metrics[:MAX_SUGGESTIONS]]
