"""A function's settings and metrics, from its signature and its source."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from hptune.scaffolding.ranges import Setting


def setting_of(argument: inspect.Parameter, function: Callable[..., Any]) -> Setting:
    hint, required = argument.annotation, argument.default is argument.empty
    setting = Setting(argument.name, None if required else argument.default, required)
    if isinstance(hint, str) and (listed := re.fullmatch(r"(?:\w+\.)?Literal(\[.*\])", hint)):
        with suppress(ValueError, SyntaxError):
            setting.choices = ast.literal_eval(listed[1])
    hint = getattr(function, "__globals__", {}).get(hint, hint) if isinstance(hint, str) else hint
    if get_origin(hint) is Literal and all(isinstance(value, str | int | None) for value in get_args(hint)):
        setting.choices = list(get_args(hint))
    setting.kind = str(getattr(hint, "__name__", hint))
    return setting


def returned_names(function: Callable[..., Any]) -> Iterator[str]:
    """The keys, variables and calls that the function returns or yields."""
    with suppress(OSError, TypeError, SyntaxError):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            result = node.value if isinstance(node, ast.Return | ast.Yield) else None
            if isinstance(result, ast.Dict):
                yield from (str(key.value) for key in result.keys if isinstance(key, ast.Constant))
            elif isinstance(result, ast.Call) and getattr(result.func, "id", "") == "dict":
                yield from (keyword.arg for keyword in result.keywords if keyword.arg)
            elif isinstance(named := result.func if isinstance(result, ast.Call) else result, ast.Name):
                yield named.id
