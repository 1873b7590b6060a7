"""Runs a script until it asks for its arguments, as --help would, writes down what it takes, and ends it there.

Usage: probe.py REPORT KIND SCRIPT. It runs in the script's Python, which may be old and need not have hptune.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import runpy
import sys
from typing import Any


def finish(report: Any) -> None:
    with open(REPORT, "w") as file:
        json.dump(report, file, default=str, skipkeys=True)
    os._exit(0)  # which no `except` or `finally` of the script outlives


def describe(parser: argparse.ArgumentParser) -> list[dict[str, Any]]:
    exclusive = [action for group in parser._mutually_exclusive_groups for action in group._group_actions]
    return [describe_option(action) | {"exclusive": action in exclusive} for action in parser._actions]


def describe_option(action: Any) -> dict[str, Any]:
    default, kind = action.default, getattr(action.type, "__name__", "")
    with contextlib.suppress(Exception):  # argparse passes a default that is text through `type`
        default = action.type(default) if isinstance(default, str) and kind in ("int", "float") else default
    option = {"flags": action.option_strings, "dest": action.dest, "action": type(action).__name__, "kind": kind}
    option |= {"default": default, "required": action.required, "nargs": action.nargs}
    if isinstance(action, argparse._SubParsersAction):
        return option | {"commands": {name: describe(parser) for name, parser in action.choices.items()}}
    choices = action.choices if isinstance(action.choices, (list, tuple, range, dict, set)) else ()
    listed = sorted(choices, key=str) if isinstance(choices, set) else list(choices) if len(choices) < 1000 else []
    return option | {"choices": listed, "plain": all(isinstance(each, (str, int, float)) for each in listed)}


def watch_argparse(several: bool) -> None:
    """Where there are `several` parsers, a first one without help may only look for a config file."""
    parse_known = argparse.ArgumentParser.parse_known_args

    def stop(parser: argparse.ArgumentParser, *args: Any, **keywords: Any) -> None:
        finish(describe(parser))

    def stop_unless_preliminary(parser: argparse.ArgumentParser, *args: Any, **keywords: Any) -> Any:
        if parser.add_help or not several or any(action.required for action in parser._actions):
            stop(parser)
        return parse_known(parser, *args, **keywords)

    for name in ("parse_args", "parse_intermixed_args", "parse_known_intermixed_args"):
        setattr(argparse.ArgumentParser, name, stop)
    argparse.ArgumentParser.parse_known_args = stop_unless_preliminary  # type: ignore[assignment]


def watch_hydra() -> None:
    hydra, omegaconf = __import__("hydra"), __import__("omegaconf")
    main = hydra.main

    def show(app: Any) -> None:
        sys.argv[1:] = ["--cfg", "job"]  # Hydra then prints the composed config, and calls nothing
        with contextlib.redirect_stdout(io.StringIO()) as text:
            app()
        finish(omegaconf.OmegaConf.to_container(omegaconf.OmegaConf.create(text.getvalue())))

    def decorator(*args: Any, **keywords: Any) -> Any:
        return lambda task: lambda *_: show(main(*args, **keywords)(task))

    vars(hydra)["main"] = decorator


if __name__ == "__main__":
    REPORT, kind, script = sys.argv[1:]
    sys.argv, sys.path[0] = [script], os.path.dirname(os.path.abspath(script))
    watch_hydra() if kind == "hydra" else watch_argparse(several=kind == "parsers")
    runpy.run_path(os.path.abspath(script), run_name="__main__")
