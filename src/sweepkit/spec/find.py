"""Finding the spec that a command names."""

from pathlib import Path

from sweepkit.errors import InputError
from sweepkit.phrases import suggestion

_PACKAGE = Path(__file__).parents[1]


def packaged_specs() -> Path:
    """A wheel carries the examples within the package; an editable install has them in the checkout."""
    built = _PACKAGE / "examples" / "sweeps"
    return built if built.is_dir() else _PACKAGE.parents[1] / "sweeps"


def find_spec(name: str | Path) -> Path:
    """A bare name that is not in the working folder is looked up in `./sweeps/`, then among the examples."""
    path = Path(name).expanduser()
    folders = [Path(), Path("sweeps"), packaged_specs()] if path.name == str(name) else [Path()]
    for folder in folders:
        for ending in ("", ".yaml", ".yml"):
            if (candidate := folder / f"{path}{ending}").is_file():
                return candidate
    near = sorted({file.name for folder in folders for file in (folder / path).parent.glob("*.y*ml")})
    raise InputError(f"There is no spec at {name}. {suggestion(path.name, near) if near else ''}".strip())
