"""A script's command: its words, and the `{name}` placeholders in them."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from sweepkit.errors import InputError

# `${NAME}` is left for a shell that the command itself starts; `{{name}}` is the text `{name}`.
PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_][\w.-]*\})\}|(?<!\$)\{([A-Za-z_][\w.-]*)\}")
# The word `{--name}` is `--name=value`; for a boolean it is `--name`, or no word at all.
FLAG = re.compile(r"\{--([A-Za-z_][\w.-]*)\}")


def words(command: str | list[str]) -> list[str]:
    try:
        split = shlex.split(command.replace("\\\n", " ")) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise InputError(f"The command cannot be split into words: {str(error).lower()}.") from None
    if not split:
        raise InputError("The command is empty. Write one such as `python train.py --rate {rate}`.")
    return split


def unknown_names(command: str | list[str], names: Iterable[str]) -> list[str]:
    """The placeholders that no parameter fills. `names` are the keys of `params`; `a` also fills `{a.b}`."""
    known = {"seed", "params", *names}
    plain = [word.replace("--", "", 1) if FLAG.fullmatch(word) else word for word in words(command)]
    used = [name for word in plain for _, name in PLACEHOLDER.findall(word) if name]
    return [name for name in dict.fromkeys(used) if name not in known and name.split(".")[0] not in known]


def filled(command: str | list[str], params: Mapping[str, Any], seed: int) -> list[str]:
    """The words with every placeholder replaced. A value never splits its word."""
    values = {"seed": seed, "params": dict(params), **_by_path(params)}

    def text(name: str) -> str:
        if name not in values:
            raise InputError(f"The command uses {{{name}}}, which is not under `script.params`.")
        return json.dumps(values[name]) if isinstance(values[name], dict | list) else str(values[name])

    done = []
    for word in words(command):
        if not (flag := FLAG.fullmatch(word)):
            done.append(PLACEHOLDER.sub(lambda match: match[1] or text(match[2]), word))
        elif not isinstance(values.get(flag[1]), bool):
            done.append(f"--{flag[1]}={text(flag[1])}")
        elif values[flag[1]]:
            done.append(f"--{flag[1]}")
    return done


def _by_path(params: Mapping[str, Any]) -> dict[str, Any]:
    inner = {
        f"{name}.{path}": value
        for name, group in params.items()
        if isinstance(group, dict)
        for path, value in _by_path(group).items()
    }
    return {**inner, **params}
