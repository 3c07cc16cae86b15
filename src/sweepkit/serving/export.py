"""An export: a folder with all that a prediction needs.

Exports must open in every later release. Add to the manifest, and never change what is there.
"""

import json
import os
import shutil
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sweepkit.code.copies import copy_of
from sweepkit.data.encoder import Encoder
from sweepkit.errors import InputError, InvalidTrial
from sweepkit.files import file_digest
from sweepkit.jobs import Code
from sweepkit.ledger.records import Sweep
from sweepkit.serving.kept import Kept
from sweepkit.serving.predictor import Member, Predictor
from sweepkit.serving.trial_spec import trial_spec
from sweepkit.spec.settings import Backend, Builder, Settings
from sweepkit.training.startup import importing, silenced

FORMAT = 1
MANIFEST = "export.json"


def write_export(folder: Path, sweep: Sweep, chosen: list[Kept], predictor: Predictor) -> list[str]:
    """Returns the files' names. Only the unchanged files of an earlier export are ever replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
            new = Path(scratch)
            members = [
                _write_member(
                    new, "." if len(chosen) == 1 else f"trial-{kept.trial.number}", sweep, kept, one
                )
                for kept, one in zip(chosen, predictor.members, strict=True)
            ]
            files = {str(p.relative_to(new)): file_digest(p) for p in sorted(new.rglob("*")) if p.is_file()}
            manifest = {
                "format": FORMAT,
                "sweep": sweep.title,
                "objective": sweep.objective,
                "classes": predictor.classes,
                "threshold": predictor.threshold,
                "members": members,
                "files": files,
            }
            (new / MANIFEST).write_text(json.dumps(manifest, indent=1))
            _install(new, folder, files)
    except OSError as error:
        raise InputError(f"Cannot export to {folder}: {error.strerror}. Choose another folder.") from error
    return [*files, MANIFEST]


def load(folder: str | Path) -> Predictor:
    """The model that `sweep export` wrote. That of a builder runs the code in the folder."""
    folder = Path(folder).expanduser().resolve()
    manifest = read_manifest(folder)
    os.environ.setdefault("KERAS_BACKEND", backend_of(manifest))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    return Predictor([_load_member(folder, entry) for entry in manifest["members"]], manifest["threshold"])


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not an export: it has no readable {MANIFEST} of ours.") from error
    if newer:
        raise InputError(f"{folder} was exported by a newer sweepkit. Upgrade to read it.")
    return manifest


def backend_of(manifest: dict[str, Any]) -> Backend:
    """The one that it trained on, if that is installed."""
    backend: Backend = manifest["members"][0]["settings"]["train"]["backend"]
    return backend if find_spec(backend) else "tensorflow"


def _write_member(root: Path, place: str, sweep: Sweep, kept: Kept, member: Member) -> dict[str, Any]:
    folder, settings = root / place, kept.settings
    folder.mkdir(exist_ok=True)
    shutil.copyfile(kept.encoder, folder / "encoder.json")
    entry = {"trial": kept.trial.number, "folder": place, "epoch": kept.epoch, "value": kept.value}
    spec_folder, builder = folder, None
    if isinstance(settings.model, Builder) and kept.code:
        (folder / "weights.npz").write_bytes(kept.weights)
        shutil.copytree(kept.code.root, folder / "code", ignore=shutil.ignore_patterns("__pycache__"))
        file, _, function = settings.model.builder.rpartition(":")
        copy = folder / "code" / copy_of(kept.code, file).relative_to(kept.code.root)
        if not all(path.is_relative_to(copy.parent) for path in (folder / "code").rglob("*.py")):
            spec_folder = folder / "code" / kept.code.base  # Its other imports start from the spec.
        builder = f"{os.path.relpath(copy, spec_folder)}:{function}"
        entry["code"] = {"base": kept.code.base, "origin": str(kept.code.origin)}
    _save_model(member, folder / "model.keras", optional=builder is not None)
    spec_folder.mkdir(parents=True, exist_ok=True)
    YAML().dump(trial_spec(sweep, kept.trial, builder), spec_folder / "spec.yaml")
    return {**entry, "threshold": member.trained.threshold, "settings": kept.trial.settings}


def _save_model(member: Member, path: Path, optional: bool) -> None:
    try:
        # Keras imports TensorFlow to handle files, whatever the backend.
        with warnings.catch_warnings(action="ignore"), silenced():
            member.trained.model.save(path)
    except (NotImplementedError, TypeError, ValueError):
        # Keras cannot describe every model that a builder can make. Its code and weights serve it anyway.
        if not optional:
            raise
        path.unlink(missing_ok=True)


def _install(new: Path, folder: Path, files: dict[str, str]) -> None:
    earlier = read_manifest(folder).get("files", {}) if (folder / MANIFEST).exists() else {}
    present = {str(path.relative_to(folder)) for name in earlier if (path := _inside(folder, name))}
    replaceable = {name for name in present if file_digest(folder / name) == earlier.get(name)}
    if taken := [name for name in files if os.path.lexists(folder / name) and name not in replaceable]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, which exporting would overwrite. "
            "Move that away, or choose another folder."
        )
    for name in [*files, MANIFEST]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).replace(folder / name)
    for name in replaceable - files.keys():
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            if not any((folder / parent).iterdir()):
                (folder / parent).rmdir()


def _inside(folder: Path, name: str) -> Path | None:
    path = folder / name
    return path if path.is_file() and path.resolve().is_relative_to(folder.resolve()) else None


def _load_member(root: Path, entry: dict[str, Any]) -> Member:
    with importing():
        import keras

    from sweepkit.training.learner import Learner
    from sweepkit.training.trained import Trained, restore

    folder, settings = root / entry["folder"], Settings.model_validate(entry["settings"])
    encoder = Encoder.load(folder / "encoder.json")
    try:
        if "code" in entry:
            code = Code(folder / "code", entry["code"]["base"], Path(entry["code"]["origin"]))
            return Member(
                encoder, restore(settings, encoder.info, (folder / "weights.npz").read_bytes(), code)
            )
        with silenced():
            model = keras.saving.load_model(folder / "model.keras", compile=False)
    except (OSError, ValueError, InvalidTrial) as error:
        raise InputError(f"The model in {folder} cannot be loaded. Export it again. ({error})") from error
    return Member(encoder, Trained(Learner(model, settings, encoder.info), entry["threshold"], None))
