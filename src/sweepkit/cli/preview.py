"""What `sweep check` says about a spec."""

import json
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table

from sweepkit.cli.views import plain
from sweepkit.errors import InputError
from sweepkit.pool.devices import find_hardware
from sweepkit.scheduler.plan import Plan
from sweepkit.scheduler.resources import allot

_SHOWN = 12


def preview(plan: Plan) -> dict[str, Any]:
    spec = plan.spec
    try:
        device = allot(spec, find_hardware(), plan.data).device
    except InputError as error:
        # The spec may be meant for another machine.
        device = f"not this machine: {error}"
    forms = list(
        {info.kind: {**asdict(info), "outputs": info.outputs} for info in reversed(plan.data)}.values()
    )
    return {
        "name": spec.name,
        "trials": spec.planned,
        "sampler": spec.sampler,
        "pruner": spec.pruner,
        "objective": spec.objectives[0][0],
        "direction": spec.objectives[0][1],
        "objectives": [{"name": name, "direction": direction} for name, direction in spec.objectives],
        "space": spec.describe_space(),
        "data": forms[-1] if forms else None,
        "other_data": forms[:-1],
        "device": device,
    }


def print_preview(console: Console, shown: dict[str, Any]) -> None:
    count = "as many as time allows" if shown["trials"] is None else f"{shown['trials']:,}"
    rows = [
        ("trials", f"{count} (sampler {shown['sampler']}, pruner {shown['pruner']})"),
        ("objective", ", ".join(f"{one['direction']} {one['name']}" for one in shown["objectives"])),
        ("runs on", shown["device"]),
    ]
    if data := shown["data"]:
        shapes = [
            f"{one['kind']}, {' x '.join(map(str, one['input_shape']))}"
            for one in (data, *shown["other_data"])
        ]
        classes = f" into {len(data['classes'])}: {_some(data['classes'])}" if data["classes"] else ""
        rows += [
            ("rows", ", ".join(f"{count:,} {part}" for part, count in data["rows"].items())),
            ("input", "; ".join(shapes)),
            ("task", data["task"] + classes),
            *(("note", note) for note in data["notes"]),
        ]
    console.print(plain(f"{shown['name']} is ready to run.", "bold"))
    console.print(_pairs(rows))
    if shown["space"]:
        console.print(plain("Searched", "bold"))
        console.print(_pairs([(name, _values(entry)) for name, entry in shown["space"].items()]))


def _pairs(rows: list[tuple[str, str]]) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for name, text in rows:
        table.add_row(plain(name), plain(text))
    return table


def _values(entry: dict[str, Any]) -> str:
    if "values" in entry:
        return _some(entry["values"])
    scale = (
        ", on a log scale" if entry["log"] else f", in steps of {entry['step']:g}" if entry["step"] else ""
    )
    return f"{entry['min']:g} to {entry['max']:g}{scale}"


def _some(values: list[Any]) -> str:
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values[:_SHOWN]]
    return ", ".join(texts) + (f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else "")
