import shutil
import subprocess

import pytest

from sweepkit.code.copies import capture, copy_of, git_commit
from sweepkit.errors import InputError
from tests.serving.project import write

BUILDER = {
    "models/net.py": "import numpy\nimport blocks\ndef build():\n    from parts.head import top\n",
    "models/blocks.py": "WIDTH = 1\n",
    "models/parts/sizes.json": "[]",
    "models/parts/__init__.py": "",
    "models/parts/head.py": "from . import tail\n",
    "models/parts/tail.py": "SIZES = Path(__file__).with_name('sizes.json')",
    "sweeps/spec.yaml": "",
}


def copied(code):
    return sorted(path.relative_to(code.root).as_posix() for path in code.root.rglob("*") if path.is_file())


def builder_code(project, store):
    return capture(project / "sweeps", ["../models/net.py:build"], None, store)


def test_a_builder_is_copied_with_what_it_imports(tmp_path):
    project = write(tmp_path / "project", BUILDER)
    code = builder_code(project, tmp_path / "store")
    (project / "models/blocks.py").write_text("WIDTH = 2\n")
    assert copied(code) == sorted(name for name in BUILDER if name.startswith("models/"))
    assert (code.folder / "../models/blocks.py").read_text() == "WIDTH = 1\n"
    assert copy_of(code, str(project / "models/net.py")) == code.root / "models/net.py"
    assert builder_code(project, tmp_path / "store").root != code.root


def test_the_fingerprint_ignores_the_place_and_unrelated_files(tmp_path):
    project = write(tmp_path / "project", BUILDER)
    before = builder_code(project, tmp_path / "store")
    moved = shutil.move(project, tmp_path / "elsewhere")
    write(moved, {"models/other.py": "", "models/out.json": "{}", "sweeps/spec.yaml": "seed: 1"})
    assert builder_code(moved, tmp_path / "store").root == before.root


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("python train.py --out out.json", {"train.py": "import util", "util.py": ""}),
        ("python -m app.fit", {"app/__init__.py": "", "app/fit.py": "from .x import y", "app/x.py": ""}),
        ("python -m app", {"app/__main__.py": ""}),
        ("sh run.sh", {"run.sh": "python fit.py $@", "fit.py": "import util", "util.py": ""}),
        ("./run", {"run": "#!/bin/sh\npython fit.py", "fit.py": ""}),
        ("python nets/{net}.py", {"nets/a.py": "", "nets/b.py": ""}),
        ("python 'my fit.py'", {"my fit.py": ""}),
        ("python a/t.py", {"a/t.py": "import sys; sys.path.append('../lib'); import x", "lib/x.py": ""}),
        ("python a/t.py", {"a/t.py": "importlib.import_module(f'nets.{name}')", "a/nets/x.py": ""}),
        (".venv/bin/python train.py", {"train.py": ""}),
    ],
)
def test_a_command_is_copied_with_what_it_runs(tmp_path, command, files):
    others = {"unused.py": "", "out.json": "", ".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh"}
    project = write(tmp_path / "project", files | others)
    assert copied(capture(project, [], command, tmp_path / "store")) == sorted(files)


@pytest.mark.parametrize(
    ("builders", "command", "message"),
    [
        (["gone.py:build"], None, "builder file gone.py does not exist"),
        (["net.py:biuld"], None, "no function `biuld`. Did you mean `build`"),
        (["broken.py:build"], None, "broken.py:2: "),
        ([], "python -u gone.py", "program gone.py does not exist"),
        ([], "no-such-program --fast", "`no-such-program` is not on the PATH"),
        ([], "python 'net.py", "no closing quotation"),
    ],
)
def test_missing_code_is_named(tmp_path, builders, command, message):
    write(tmp_path, {"net.py": "raise SystemExit\ndef build(): ...", "broken.py": "\ndef build(:"})
    with pytest.raises(InputError, match=message):
        capture(tmp_path, builders, command, tmp_path / "store")


def test_built_in_families_need_no_code(tmp_path):
    assert capture(tmp_path, [], None, tmp_path / "store") is None


def test_the_commit_is_recorded_where_there_is_one(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    assert git_commit(tmp_path) is None
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    assert git_commit(tmp_path) == subprocess.check_output([*git, "log", "--format=%H"], text=True).strip()
