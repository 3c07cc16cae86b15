"""A trial as the bytes of its event files.

The bytes depend on the ledger alone, and those of a later epoch only add to them. That is what lets a
file stand as its own cursor.
"""

import struct
from collections.abc import Iterator
from typing import Any

import google_crc32c
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.hparams import plugin_data_pb2

from sweepkit.ledger.records import Sweep, Trial
from sweepkit.tracking.names import best_scores, text

_NO_TENSOR = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 0}]}}


def event_files(sweep: Sweep, trial: Trial, group: str) -> dict[str, bytes]:
    """By folder within the trial's own. `group` names its row in the HParams tab."""
    streams = {"": [*_overview(sweep, trial, group)], "train": [], "validation": []}
    for epoch in trial.history[: trial.covered]:
        train, validation = {}, {}
        for name, value in epoch.scores.items():
            if name.startswith("val_") and name != "val_":
                validation[name.removeprefix("val_")] = value
            else:
                train[name] = value
        for step, scores in epoch.steps:
            streams["train"].append(_scalars(scores, step, epoch.time, "step/"))
        for folder, scores in (("train", train), ("validation", validation)):
            if scores:
                streams[folder].append(_scalars(scores, epoch.epoch, epoch.time))
    # A second START tells a TensorBoard that is already open to drop what an earlier file gave it.
    opening = [
        Event(wall_time=sweep.created, file_version="brain.Event:2"),
        Event(wall_time=sweep.created, session_log=SessionLog(status=SessionLog.START)),
    ]
    return {folder: b"".join(map(_record, opening + events)) for folder, events in streams.items() if events}


def _overview(sweep: Sweep, trial: Trial, group: str) -> Iterator[Event]:
    yield _hparams(sweep, trial, group)
    if layers := trial.facts.get("layers"):
        yield Event(wall_time=sweep.created, graph_def=_graph(layers))
    if best := best_scores(trial):
        step, time = trial.best_epoch or 0, trial.history[-1].time
        yield _scalars(best, step, time, "best/")
        if trial.value is not None:
            # The HParams tab opens with its first five metrics, and a capital sorts first.
            yield _scalars({sweep.objective: trial.value}, step, time, "Objective/")


def _scalars(scores: dict[str, float], step: int, time: float, prefix: str = "") -> Event:
    event = Event(wall_time=time, step=step)
    for name, value in scores.items():
        event.summary.value.add(tag=text(prefix + name, 250), simple_value=value)
    return event


def _hparams(sweep: Sweep, trial: Trial, group: str) -> Event:
    """No experiment summary is written: without one, the tab offers the parameters of all runs."""
    start = plugin_data_pb2.SessionStartInfo(group_name=group, start_time_secs=sweep.created)
    for name, value in trial.params.items():
        cell = start.hparams[text(name, 250)]
        if isinstance(value, int | float) and not isinstance(value, bool):
            cell.number_value = value
        else:
            cell.string_value = text(value, 250)
    content = plugin_data_pb2.HParamsPluginData(session_start_info=start)
    event = Event(wall_time=sweep.created)
    # The plugin's own module of these names would import NumPy, which takes longer than a sweep's files.
    summary = event.summary.value.add(tag="_hparams_/session_start_info", tensor=_NO_TENSOR)
    summary.metadata.plugin_data.plugin_name = "hparams"
    summary.metadata.plugin_data.content = content.SerializeToString(deterministic=True)
    return event


def _graph(layers: list[dict[str, Any]]) -> bytes:
    graph = GraphDef()
    # TensorBoard draws a scope as a labelled box, and a bare node as a dot.
    scoped = {layer["name"]: f"{layer['name']}/{layer['type']}" for layer in layers}
    for layer in layers:
        inputs = [scoped.get(name, name) for name in layer["inputs"]]
        node = graph.node.add(name=scoped[layer["name"]], op=layer["type"], input=inputs)
        shape = node.attr["_output_shapes"].list.shape.add()
        for size in (None, *layer["shape"]):
            shape.dim.add(size=size if isinstance(size, int) else -1)
    serialized: bytes = graph.SerializeToString(deterministic=True)
    return serialized


def _record(event: Event) -> bytes:
    data: bytes = event.SerializeToString(deterministic=True)
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def _checksum(data: bytes) -> bytes:
    """The masked CRC-32C of the TFRecord format."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
