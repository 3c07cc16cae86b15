"""A Weights & Biases sweep file -> the spec that runs the same search."""

import io
import math
import re
import shlex
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from sweepkit.phrases import suggestion
from sweepkit.spec.command import PLACEHOLDER
from sweepkit.spec.fields import Mistake
from sweepkit.spec.problems import Problems
from sweepkit.spec.reader import Place, read_yaml
from sweepkit.spec.sections import as_name
from sweepkit.spec.spec import DEFAULT_TRIALS

SAMPLERS = {"grid": "grid", "random": "random", "bayes": "tpe", "custom": "tpe"}
CARRIED = ("method", "parameters", "program", "command", "metric", "metrics", "early_terminate", "run_cap")
LABELS = ("name", "project", "description", "apiVersion", "kind")
DROPPED = ("entity", "controller", "scheduler", "job", "image_uri")
ARGUMENTS = {
    "${args}": ["--NAME={NAME}"],
    "${args_no_boolean_flags}": ["{--NAME}"],
    "${args_no_hyphens}": ["NAME={NAME}"],
    "${args_no_equals}": ["--NAME", "{NAME}"],
    "${args_append_hydra}": ["+NAME={NAME}"],
    "${args_override_hydra}": ["++NAME={NAME}"],
}
RANGES = ("uniform", "log_uniform", "log_uniform_values")
# Each law, with the keys that it takes. A `q_` before its name rounds it to multiples of `q`.
LAWS = {
    "constant": ("value",),
    "categorical": ("values",),
    "categorical_w_probabilities": ("values", "probabilities"),
    **dict.fromkeys(("int_uniform", *RANGES, "inv_log_uniform", "inv_log_uniform_values"), ("min", "max")),
    "normal": ("mu", "sigma"),
    "log_normal": ("mu", "sigma"),
    "beta": ("a", "b"),
}
LAWS |= {f"q_{law}": (*LAWS[law], "q") for law in (*RANGES, "normal", "log_normal", "beta")}
DEFAULTS = {"mu": 0, "sigma": 1, "a": 1, "b": 1, "q": 1}
LOG_STEPS = 16


def convert(path: Path) -> tuple[str, list[str]]:
    """The spec as YAML, and what it could not carry over. One `InputError` lists every fault of the file."""
    document = read_yaml(path)
    importer = _Importer(document.value if isinstance(document.value, dict) else {}, Problems(document))
    spec = importer.spec()
    importer.problems.raise_any()
    yaml, text = YAML(), io.StringIO()
    yaml.width = 110
    yaml.dump(spec, text)
    about = str(importer.sweep.get("description", "")).splitlines()
    comments = [*about, *(f"Not carried over: {' '.join(note.split())}" for note in importer.notes)]
    return "".join(f"# {line}\n" for line in comments) + text.getvalue(), importer.notes


class _Importer:
    def __init__(self, sweep: dict[str, Any], problems: Problems) -> None:
        self.sweep = sweep
        self.problems = problems
        self.notes: list[str] = []

    def spec(self) -> dict[str, Any]:
        sweep = self.sweep
        for key in sweep:
            if key in DROPPED:
                self.notes.append(f"`{key}` has no counterpart.")
            elif key not in (*CARRIED, *LABELS):
                self.notes.append(f"`{key}` is not a W&B key, so W&B does not act on it either.")
        params = self._group(sweep.get("parameters"), ("parameters",))
        name = as_name(str(sweep.get("name") or ""))
        return {
            **({"name": name} if name else {}),
            "script": {"command": " ".join(map(_quoted, self._command(params))), "params": params},
            "search": {**self._budget(), **self._objective(), "pruner": self._pruner()},
            **({"tracking": {"experiment": str(sweep["project"])}} if sweep.get("project") else {}),
        }

    def _budget(self) -> dict[str, Any]:
        method, cap = str(self.sweep.get("method", "")), self.sweep.get("run_cap")
        if method not in SAMPLERS:
            self.problems.add(("method",), "a W&B sweep needs `method`: grid, random or bayes.")
        if method == "custom":
            self.notes.append("`method: custom` became the `tpe` sampler.")
        if cap is None and method != "grid":
            cap = DEFAULT_TRIALS
            self.notes.append(f"the search had no end; it now stops after {cap} trials (`search.trials`).")
        if cap is not None and (type(cap) is not int or cap < 1):
            self.problems.add(("run_cap",), "this must be a whole number above 0.")
        return {"sampler": SAMPLERS.get(method), **({"trials": cap} if cap else {})}

    def _objective(self) -> dict[str, Any]:
        key = "metrics" if "metrics" in self.sweep else "metric"
        if key not in self.sweep:
            self.notes.append("there is no `metric`, so trials rank by val_loss. Set `search.objective`.")
            return {"objective": "val_loss"}
        metrics = self.sweep[key] if isinstance(self.sweep[key], list) else [self.sweep[key]]
        if not metrics or not all(isinstance(metric, dict) and metric.get("name") for metric in metrics):
            self.problems.add((key,), "this needs a `name`, indented below it.")
            return {}
        names = [str(metric["name"]) for metric in metrics]
        goals = [metric.get("goal", "minimize") for metric in metrics]
        for goal in goals:
            if goal not in ("minimize", "maximize"):
                self.problems.add((key, "goal"), f"{goal!r} must be `minimize` or `maximize`.")
        for other in sorted({other for metric in metrics for other in metric} - {"name", "goal", "target"}):
            self.notes.append(f"`{key}.{other}` has no counterpart.")
        return {
            "objective": names if len(names) > 1 else names[0],
            "direction": goals if len(goals) > 1 else goals[0],
            **({"target": metrics[0]["target"]} if "target" in metrics[0] else {}),
        }

    def _pruner(self) -> str:
        rule = self.sweep.get("early_terminate")
        if rule is None:
            return "none"
        if not isinstance(rule, dict) or rule.get("type") != "hyperband":
            self.problems.add(("early_terminate",), "this needs `type: hyperband`.")
        elif bands := ", ".join(f"{key}: {value}" for key, value in rule.items() if key != "type"):
            self.notes.append(f"`early_terminate` became `asha`, which sets its own epochs ({bands}).")
        return "asha"

    def _command(self, params: dict[str, Any]) -> list[str]:
        written = self.sweep.get("command") or ["${interpreter}", "${program}", "${args}"]
        if not isinstance(written, list):
            self.problems.add(("command",), "this must be a list of words.")
            return []
        if "${program}" in written and not self.sweep.get("program"):
            self.problems.add((), "`program` is missing. It names the script to run.")
        words = [word for item in written for word in self._words(str(item), params)]
        return words[1:] if words[:1] == ["env"] and "=" not in "".join(words[1:2]) else words

    def _words(self, item: str, params: dict[str, Any]) -> list[str]:
        if item in ARGUMENTS:
            return [word.replace("NAME", name) for name in params for word in ARGUMENTS[item]]
        if item == "${args_json_file}":
            self.notes.append("${args_json_file}: the script now gets the JSON itself, not a path to it.")
        if item in ("${args_json}", "${args_json_file}"):
            return ["{params}"]
        program = str(self.sweep.get("program", "")).replace("\\", "/")
        macros = {"env": "env", "interpreter": "python", "program": program}
        macros |= {name: f"{{{name}}}" for name in params if name not in macros}

        def expanded(macro: re.Match[str]) -> str:
            if macro[1] not in macros:
                self.notes.append(f"{macro[0]} stays as text in the command. Write its value there.")
            return macros.get(macro[1], macro[0])

        return [re.sub(r"\$\{([^}]*)\}", expanded, PLACEHOLDER.sub(r"{\g<0>}", item))]

    def _group(self, written: Any, place: Place) -> dict[str, Any]:
        if not isinstance(written, dict) or not written:
            self.problems.add(place, "a W&B sweep needs at least one parameter here.")
            return {}
        params = {}
        for name, keys in written.items():
            try:
                params[name] = self._parameter(name, keys, (*place, name))
            except Mistake as mistake:
                self.problems.add((*place, name), str(mistake))
        return params

    def _parameter(self, name: str, keys: Any, place: Place) -> Any:
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
            raise Mistake("a name holds only letters, digits and `_.-`, and starts with a letter or `_`.")
        if not isinstance(keys, dict):
            raise Mistake("expected `value`, `values`, or `min` and `max`, indented below it.")
        if list(keys) == ["parameters"]:
            self.notes.append(f"the group `{name}` reaches the script as JSON, not in Python's notation.")
            return self._group(keys["parameters"], (*place, "parameters"))
        law = _law(keys)
        if law == "constant":
            return (
                _inline({"value": keys["value"]}) if isinstance(keys["value"], list | dict) else keys["value"]
            )
        if law.startswith("categorical"):
            if not isinstance(keys.get("values"), list) or not keys["values"]:
                raise Mistake("`values` must be a list of at least one value.")
            if "probabilities" in keys:
                self.notes.append(f"the `probabilities` of `{name}`: its values are equally likely.")
            return _inline(keys["values"])
        if self.sweep.get("method") == "grid" and law not in ("int_uniform", "q_uniform"):
            raise Mistake(f"a grid cannot cover a `{law}` range. List its `values`, or change `method`.")
        try:
            return _inline(self._range(name, law, {**DEFAULTS, **keys}))
        except OverflowError:
            raise Mistake(f"the bounds of `{law}` are exponents, and these are too large.") from None

    def _range(self, name: str, law: str, keys: dict[str, Any]) -> Any:
        low, high = _bounds(law, keys)
        if law.endswith(("normal", "beta")):
            self.notes.append(f"the `{law}` shape of `{name}`: it is drawn evenly, {low:g} to {high:g}.")
        if law == "int_uniform":
            return [0, 1] if (low, high) == (0, 1) else {"min": low, "max": high}
        if not law.startswith("q_"):
            return {"min": float(low), "max": float(high), **({"log": True} if "log" in law else {})}
        q = keys["q"]
        if self.sweep.get("method") == "grid":  # There W&B starts at `min` and leaves out `max`.
            return _steps(low, math.ceil((high - low) / q - 1e-9) - 1, q)
        first, last = round(low / q), round(high / q)
        if "log" not in law:
            return _steps(first * q, last - first, q)
        if q == 1 and 0 < first < last:
            return {"min": first, "max": last, "log": True}
        self.notes.append(f"a log range takes no `q`, so `{name}` is a list of values spread over it.")
        spread = (low * (high / low) ** (step / LOG_STEPS) for step in range(LOG_STEPS + 1))
        return sorted({_tidy(round(value / q) * q) for value in spread})


def _law(keys: dict[str, Any]) -> str:
    if "distribution" in keys:
        law = str(keys["distribution"])
    elif "value" in keys or "values" in keys:
        law = "constant" if "value" in keys else "categorical"
    else:
        law = "int_uniform" if type(keys.get("min")) is type(keys.get("max")) is int else "uniform"
    if law not in LAWS:
        raise Mistake(f"the distribution {law!r} is not known. {suggestion(law, LAWS)}")
    known = {"distribution", *LAWS[law], *(["probabilities"] if law == "categorical" else [])}
    if extra := [f"`{key}`" for key in keys if key not in known]:
        raise Mistake(f"a {law} parameter has no {' or '.join(extra)}. Check the indentation and spelling.")
    if missing := [f"`{key}`" for key in LAWS[law] if key not in keys and key not in DEFAULTS]:
        raise Mistake(f"a {law} parameter needs {' and '.join(missing)}.")
    return law


def _bounds(law: str, keys: dict[str, Any]) -> tuple[float, float]:
    for key in LAWS[law]:
        whole = law == "int_uniform"
        if type(keys[key]) not in ((int,) if whole else (int, float)) or not math.isfinite(keys[key]):
            raise Mistake(f"`{key}` must be a {'whole ' if whole else ''}number, not {keys[key]!r}.")
        if keys[key] <= 0 and (key in ("q", "sigma") or law.endswith("_values")):
            raise Mistake(f"`{key}` must be above 0.")
    if law.endswith("beta"):
        return 0, 1
    if law.endswith("normal"):
        low, high = keys["mu"] - 2 * keys["sigma"], keys["mu"] + 2 * keys["sigma"]
    else:
        low, high = keys["min"], keys["max"]
    if low >= high:
        raise Mistake(f"`min` ({low}) must be below `max` ({high}).")
    if law == "inv_log_uniform":
        low, high = -high, -low
    if "log" in law and not law.endswith("_values"):
        return float(f"{math.exp(low):.6g}"), float(f"{math.exp(high):.6g}")
    return low, high


def _steps(start: float, count: int, step: float) -> Any:
    if count < 2:
        return [_tidy(start + index * step) for index in range(count + 1)]
    return {"min": _tidy(start), "max": _tidy(start + count * step), "step": step}


def _tidy(number: float) -> float:
    return number if isinstance(number, int) else float(f"{number:.12g}")


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"""[^\s'"\\]+""", word) else shlex.quote(word)


def _inline(value: list[Any] | dict[str, Any]) -> Any:
    inline = CommentedSeq(value) if isinstance(value, list) else CommentedMap(value)
    inline.fa.set_flow_style()
    return inline
