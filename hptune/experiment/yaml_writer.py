"""YAML that means the same to hptune and to other readers: text that could pass for anything else is quoted."""

import sys
from typing import Any

import yaml

from hptune.experiment.yaml_reader import doubt, resolve
from hptune.objectives.config import Dumper


class _Dumper(Dumper):
    def needs_quotes(self, text: str) -> bool:
        return super().needs_quotes(text) or resolve(text) != text or bool(doubt(text))


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False)


def inline(value: Any) -> str:
    """On one line, as what follows a key."""
    options: dict[str, Any] = {"sort_keys": False, "width": sys.maxsize, "allow_unicode": True}
    text = yaml.dump(value, Dumper=_Dumper, default_flow_style=True, **options)
    return text.removesuffix("\n...\n").rstrip("\n")
