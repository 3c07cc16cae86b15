"""Which of the user's files a builder or a command runs.

The files are found by following imports and file names from the builder or the command, never by walking
the project. So an unrelated file starts no revision, and the size of the folder does not matter.
"""

import ast
import difflib
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

from sweepkit.errors import InputError
from sweepkit.spec.command import PLACEHOLDER

SUFFIXES = ("py", "sh", "bash", "R", "r", "jl", "js", "mjs", "lua", "rb", "pl")
SOURCE_NAME = re.compile(rf"(?<![\w./$}}-])[\w./-]+\.(?:{'|'.join(SUFFIXES)})(?![\w.])")
SETTINGS_NAME = re.compile(r"""["']([\w.-][\w./-]*\.(?:json|ya?ml|toml|ini|cfg))["']""")
PYTHONS = ("python", "python3")
INTERPRETER = re.compile(r"python[\d.]*|bash|sh|Rscript|julia|node|lua|ruby|perl")


class Sources:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[Path, bytes] = {}
        self.folders = {folder}
        """Those that paths and imports start from or pass through, so that the copy must have them."""

    def add_builder(self, builder: str) -> None:
        name, _, function = builder.rpartition(":")
        path = self._required(name, "builder file")
        self._add(path, [path.parent, self.folder])
        try:
            tree = _parse(self.files[path])
        except SyntaxError as error:
            raise InputError(f"{name}:{error.lineno}: {error.msg}.") from None
        self._add_settings_files()
        if not {function, "*", "__getattr__"} & set(_defined(tree)):
            functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            likely = difflib.get_close_matches(function, functions, 1)
            hint = f"Did you mean `{likely[0]}`?" if likely else f"It has: {', '.join(functions) or 'none'}."
            raise InputError(f"{name} has no function `{function}`. {hint}")

    def add_command(self, command: list[str]) -> None:
        self._check_program(command)
        program = normal(self.folder / command[0])
        if command[0].find("/") > 0 and self._is_own_script(program):
            self._add(program, [program.parent, self.folder])
        for word in command:
            self._add_named(word, [self.folder])
            if PLACEHOLDER.search(word) and _is_source(word) and not Path(word).is_absolute():
                for path in self.folder.glob(re.sub(r"\*+", "*", PLACEHOLDER.sub("*", word))):
                    self._add_named(str(path), [self.folder])
        for module in re.findall(r"(?:^| )-m ([\w.]+)", " ".join(command)):
            self._add_module(f"{module}.__main__", [self.folder], [self.folder])

    def _add_settings_files(self) -> None:
        """A builder that opens `Path(__file__).parent / "sizes.json"` looks for it in the copy."""
        for path, content in list(self.files.items()):
            for name in (
                SETTINGS_NAME.findall(content.decode(errors="replace")) if b"__file__" in content else ()
            ):
                if (beside := normal(path.parent / name)).is_file():
                    self._add(beside, [])

    def _check_program(self, command: list[str]) -> None:
        program = command[0]
        if PLACEHOLDER.search(program):
            return
        if "/" in program or (_is_source(program) and not shutil.which(program)):
            self._required(program, "program")
        elif program not in PYTHONS and not shutil.which(program):
            raise InputError(f"The command's program `{program}` is not on the PATH. No shell is involved.")
        script = next((word for word in command[1:] if not word.startswith("-")), "")
        is_file = _is_source(script) and not PLACEHOLDER.search(script) and "-c" not in command[:2]
        if is_file and INTERPRETER.fullmatch(Path(program).name):
            self._required(script, "program")

    def _required(self, name: str, role: str) -> Path:
        path = normal(self.folder / name)
        if not path.is_file():
            raise InputError(f"The {role} {name} does not exist. Paths start from {self.folder}.")
        if _is_source(name):
            self.folders.add(normal(self.folder.joinpath(*[".."] * Path(name).parts.count(".."))))
        return path

    def _add(self, path: Path, roots: list[Path]) -> None:
        if path in self.files:
            return
        try:
            self.files[path] = content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        if path.suffix == ".py":
            self._follow_python(path, roots)
        else:
            self._add_named(content.decode(errors="replace"), [self.folder, path.parent])

    def _add_named(self, text: str, folders: list[Path]) -> None:
        """Source files that a word, a string or a shell script mentions."""
        for name in {text, *SOURCE_NAME.findall(text)}:
            for folder in folders:
                path = normal(folder / name)
                if _is_source(name) and os.path.isfile(path) and not self._is_installed(path):  # noqa: PTH113
                    self._add(path, [path.parent, self.folder])

    def _add_module(self, module: str, folders: list[Path], roots: list[Path]) -> None:
        for folder in folders:
            place = folder
            for part in filter(None, module.split(".")):
                place /= part
                for path in (place / "__init__.py", place.with_name(f"{part}.py")):
                    if path.is_file():
                        self.folders.add(folder)
                        self._add(path, roots)

    def _follow_python(self, path: Path, roots: list[Path]) -> None:
        content = self.files[path]
        try:
            nodes = list(ast.walk(_parse(content)))
        except SyntaxError:
            return  # The trial that imports it will say so.
        texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
        names = sorted(text for text in texts if re.fullmatch(r"[\w./-]{1,100}", text))
        if b"sys.path" in content:
            starts, places = (self.folder, *path.parents[:3]), [".", *(n for n in names if n[0] != "/")]
            found = dict.fromkeys(normal(start / place) for start in starts for place in places)
            roots = [*roots, *(root for root in found if root.is_dir() and not self._is_installed(root))]
        for level, module in _imports(nodes):
            self._add_module(module, list(path.parents[level - 1 : level]) if level else roots, roots)
        for name in names:
            self._add_named(name, [self.folder, path.parent])
        if re.search(rb"import_module|__import__", content):
            # Which module it will ask for cannot be read, so take all that it plausibly could.
            modules = [name.strip(".") for name in names if "/" not in name and name.strip(".")]
            for module in modules:
                self._add_module(module, roots, roots)
            packages = [root / module.replace(".", "/") for root in roots for module in modules]
            for folder in (path.parent, *packages):
                for sibling in sorted(folder.glob("*.py")):
                    self._add(sibling, roots)

    def _is_installed(self, path: Path) -> bool:
        """Inside a virtual environment, other than one that holds the spec too."""
        others = (folder for folder in path.parents if not self.folder.is_relative_to(folder))
        return any((folder / "pyvenv.cfg").exists() for folder in others)

    def _is_own_script(self, path: Path) -> bool:
        if not path.is_file() or self._is_installed(path):
            return False
        with path.open("rb") as file:
            return file.read(2) == b"#!"


def _parse(content: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(content)


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    """Each module that may be imported, with its number of leading dots."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)


def _defined(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _is_source(name: str) -> bool:
    return Path(name).suffix[1:] in SUFFIXES
