"""An experiment from a W&B sweep file. Nothing in the file is run."""

import re
import shlex
from pathlib import Path
from typing import Any

from hptune.errors import suggest
from hptune.experiment.foreign import not_a_constant
from hptune.experiment.yaml_reader import Builder, Document, Place, read_yaml
from hptune.objectives.config import nested
from hptune.scaffolding.distributions import convert
from hptune.scaffolding.draft import BUDGET, Draft, as_word
from hptune.values import as_json, is_number, spell

_METHODS = ("bayes", "random", "grid", "custom")
_CARRIED = ("program", "command", "method", "metric", "metrics", "parameters", "run_cap", "early_terminate")
# Macros that stand for all values: how the agent writes one, and our placeholder for the rest, if it writes the same.
_MACROS = {
    "args": ("--{}={}", "{flags}"),
    "args_no_boolean_flags": ("--{}={}", "{switches}"),
    "args_no_equals": ("--{} {}", ""),
    "args_no_hyphens": ("{}={}", "{overrides}"),
    "args_append_hydra": ("+{}={}", ""),
    "args_override_hydra": ("++{}={}", ""),
}


class _Builder(Builder):
    """Words mean what they do to W&B, which reads YAML 1.1."""

    def scalar(self, event: Any, place: Place) -> Any:
        if not event.style and not event.tag and place[:1] == ("parameters",):
            if re.fullmatch("yes|Yes|YES|on|On|ON|no|No|NO|off|Off|OFF", event.value):
                return event.value.lower() in ("yes", "on")
            if event.value == "None" or not_a_constant(event.value):
                return event.value
        return super().scalar(event, place)

    def holds_values(self, place: Place) -> bool:
        return place[:1] == ("parameters",)


class Sweep:
    def __init__(self, path: Path, draft: Draft) -> None:
        self.document: Document = read_yaml(path, _Builder)
        self.data, self.draft = self.document.data, draft
        if not isinstance(self.data, dict) or not isinstance(self.data.get("parameters"), dict):
            raise self.document.refusal(0, "this is not a W&B sweep, which lists its parameters under 'parameters'")
        self.space: dict[str, Any] = {}
        self.paths: dict[str, list[str]] = {}  # each name's keys, of which a nested one has several

    def convert(self, objective: str | None) -> None:
        data, draft = self.data, self.draft
        self._parameters(data["parameters"], ("parameters",))
        if objective or not (data.get("program") or data.get("command")):
            draft.objective(
                objective, "Name the function, as in objective: train.main. Its first argument gets the values"
            )
        else:
            draft.add("command", self._command())
        draft.section()
        target = self._metrics()
        draft.section()
        draft.block("space", self.space)
        draft.section()
        if (method := str(data.get("method", "bayes"))) not in _METHODS:
            self.document.complain(("method",), f"unknown method '{method}'. {suggest(method, _METHODS)}")
        draft.lost += ["method: custom. The strategy is bayes"] * (method == "custom")
        draft.add("strategy", "bayes" if method == "custom" else method)
        self._early_stopping()
        limits = {"trials": data["run_cap"]} if data.get("run_cap") else {} if method == "grid" else BUDGET
        if limits | target:
            draft.budget(limits | target)
        if limits is BUDGET:
            draft.todo.append("Check the budget, since the sweep has no run_cap")
        draft.lost += [f"{key}: {spell(data[key])[:80]}" for key in data if key not in _CARRIED]
        if self.document.problems:
            raise self.document.error()

    def _parameters(self, parameters: dict[str, Any], place: Place) -> None:
        if not parameters:
            self.document.complain(place, "there is no parameter. Add one")
        for key, given in parameters.items():
            path = [str(step) for step in (*place, key)[1::2]]
            name = ".".join(path)
            try:
                if not isinstance(given, dict):
                    raise ValueError("should be a mapping, such as {values: [1, 2]} or {value: 1}")
                if name in self.space:
                    raise ValueError(f"'{name}' is given twice, once nested. Keep one")
                if given.keys() == {"parameters"} and isinstance(given["parameters"], dict):
                    self._parameters(given["parameters"], (*place, key, "parameters"))
                    continue
                lost: list[str] = []
                self.space[name] = convert(given, self.data.get("method") == "grid", lost.append)
                self.paths[name] = path
                self.draft.lost += [f"{name}: {line}" for line in lost]
            except ValueError as error:
                self.document.complain((*place, key), str(error))

    def _metrics(self) -> dict[str, Any]:
        """Adds the goal, and gives the budget's target."""
        key = "metrics" if self.data.get("metrics") else "metric"
        metrics = self.data.get(key) or []
        metrics = metrics if isinstance(metrics, list) else [metrics]
        goals: dict[str, list[str]] = {"minimize": [], "maximize": []}
        target = {}
        for metric in metrics:
            if not (isinstance(metric, dict) and metric.get("name")):
                self.document.complain((key,), "should have a name and a goal, as in {name: loss, goal: minimize}")
            elif (goal := str(metric.get("goal", "minimize"))) not in goals:
                self.document.complain((key, "goal"), f"unknown goal '{goal}'. {suggest(goal, goals)}")
            else:
                goals[goal].append(str(metric["name"]))
                target = {"target": metric["target"]} if "target" in metric and len(metrics) == 1 else {}
                unused = [each for each in metric if each not in ("name", "goal", *target)]
                self.draft.lost += [f"{key}.{each}: {spell(metric[each])}" for each in unused]
                if unused and "goal" not in metric:  # it may be a misspelt goal
                    metrics = []
        if metrics:
            self.draft.goal(**goals)
        else:
            self.draft.ask_for_goal([(goal, name) for name in goals["minimize"] for goal in goals])
        return target

    def _early_stopping(self) -> None:
        if not (given := self.data.get("early_terminate")):
            return
        given = given if isinstance(given, dict) else {}
        epochs = [spec for name, spec in self.space.items() if re.search("epochs?$", name) and is_number(spec)]
        rule = {"max_steps": given.get("max_iter") or next(iter(epochs), None)}
        rule |= {"min_steps": given["min_iter"]} if "min_iter" in given else {}
        self.draft.lost.append("early_terminate: Hyperband's brackets. hptune's own rule stops the trials that lag")
        if rule["max_steps"]:
            return self.draft.add("early_stopping", rule)
        self.draft.lines.append(f"# early_stopping: {{max_steps: 50, min_steps: {rule.get('min_steps', 1)!r:.20}}}")
        self.draft.todo.append("To stop trials early, remove the # before early_stopping and give a full trial's steps")

    def _command(self) -> str:
        given = self.data.get("command") or ["${env}", "${interpreter}", "${program}", "${args}"]
        if not isinstance(given, list):
            self.document.complain(("command",), "should be a list with an argument on each line")
            return ""
        if "${program}" in given and not self.data.get("program"):
            self.document.complain(("command",), "names ${program}, and 'program' is missing. Add it")
        words = ["env", "WANDB_SWEEP_PARAM_PATH={wandb_config}"]  # from which wandb.init fills wandb.config
        for word in map(spell, given):
            if re.fullmatch(r"\$\{\w+\}", word):
                words += self._macro(word[2:-1])
            elif "${envvar:" in word:  # its value may be a secret. Left as it is, it keeps the experiment from running
                words.append(shlex.quote(word))
                self.draft.lost.append(f"{word}. Write the variable's value in the command, or use it in a script")
            else:
                words.append(as_word(word))
        return " ".join(words)

    def _macro(self, macro: str) -> list[str]:
        if macro in _MACROS:
            return self._arguments(*_MACROS[macro])
        tree = nested([(path, name) for name, path in self.paths.items()])
        if macro == "args_json":
            return [_quoted(_literal(tree, "json"))]
        if macro == "args_json_file" and list(tree) != list(self.space):
            base = self.draft.output.with_suffix(".config.json")
            self.draft.companions[base] = as_json(nested([(path, None) for path in self.paths.values()]), indent=2)
            self.draft.add("config", str(base))
            return ["{config_file}"]
        program = as_word(spell(self.data.get("program")))
        words = {"env": [], "interpreter": ["python"], "program": [program], "args_json_file": ["{params_file}"]}
        if macro not in words:
            self.draft.lost.append(f"${{{macro}}} in the command, which is not a known macro")
        return words.get(macro, [])

    def _arguments(self, form: str, group: str) -> list[str]:
        """Flags as the agent writes them: with Python's spelling of values, and a nested parameter as one dict."""
        if not form.startswith("--"):  # Hydra could not read those, so it gets its own spelling and dotted names
            return (
                [group]
                if group
                else [form.format(as_word(name), _quoted(_literal(name, "hydra"))) for name in self.space]
            )
        words = []
        for key, name in nested([(path, name) for name, path in self.paths.items()]).items():
            if isinstance(name, dict):
                words.append(form.format(as_word(key), _quoted(_literal(name, "repr"))))
            elif not self._is_same_in(group, name):
                words.append(form.format(as_word(key), _quoted(_literal(name, "str"))))
        return [*words, group] if group else words

    def _is_same_in(self, group: str, name: str) -> bool:
        """Whether our placeholder for the rest spells all of this parameter's values as the agent does."""
        spec = self.space[name]
        values = spec.get("values", [0]) if isinstance(spec, dict) else spec if isinstance(spec, list) else [spec]
        kinds = {"{flags}": (str,), "{switches}": (str, bool)}.get(group, ())
        return bool(group) and all(is_number(value) or isinstance(value, kinds) for value in values)


def _quoted(word: str) -> str:
    """As one argument of a command line, in as few quotes as will do."""
    if re.fullmatch(r"[\w./+:{}-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["\\]', word) else f'"{word}"'


def _literal(tree: dict[str, Any] | str, form: str) -> str:
    """A name's placeholder, or a mapping of them as JSON or Python writes it."""
    if isinstance(tree, str):
        return f"{{{tree}:{form}}}"
    quote = as_json if form == "json" else repr
    return "{{" + ", ".join(f"{quote(key)}: {_literal(item, form)}" for key, item in tree.items()) + "}}"
