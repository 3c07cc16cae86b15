"""A folder per class, of pictures or of text files; perhaps under train/, val/ and test/."""

from collections.abc import Iterable
from pathlib import Path

from sweepkit.data.arrays import array_rows
from sweepkit.data.decoding import read_text
from sweepkit.data.prepared import Part
from sweepkit.data.rows import Labels, Reader, Rows
from sweepkit.data.sources import PICTURE_SUFFIXES, files_under, is_hidden
from sweepkit.data.words import tokenise
from sweepkit.errors import InputError
from sweepkit.phrases import counted, listed
from sweepkit.spec.settings import Source

PART_FOLDERS: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
UNLABELLED = ("unsup", "unlabeled", "unlabelled")


def read_texts(source: Source, reader: Reader) -> dict[Part, Rows]:
    return {
        part: text_rows((read_text(file, source.encoding) for file in files), list(files.values()), reader)
        for part, files in _labelled(Path(source.source), (".txt",), reader.notes).items()
    }


def text_rows(texts: Iterable[str], labels: list[str] | list[int], reader: Reader) -> Rows:
    corpus, identity = tokenise(texts, len(labels), reader.progress)
    return Rows(corpus, Labels.of(labels), identity)


def read_pictures(
    folder: Path, size: list[int] | None, like: Rows | None, reader: Reader
) -> dict[Part, Rows]:
    from sweepkit.data.pictures import common_shape, decode_all

    parts = _labelled(folder, PICTURE_SUFFIXES, reader.notes)
    shape = (*like.x.shape[1:], 1)[:3] if like else common_shape(list(parts["train"]), size, reader.notes)
    return {
        part: array_rows(decode_all(list(files), shape, reader), list(files.values()))
        for part, files in parts.items()
    }


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in sorted(folder.iterdir()) if entry.is_dir() and not is_hidden(entry.name)]


def _labelled(root: Path, suffixes: tuple[str, ...], notes: list[str]) -> dict[Part, dict[Path, str]]:
    """For each part, its files and the name of the class folder that each lies in."""
    folders = {
        PART_FOLDERS[one.name.lower()]: one for one in _subfolders(root) if one.name.lower() in PART_FOLDERS
    }
    if "train" not in folders or not _subfolders(folders["train"]):
        folders = {"train": root}
    parts = {
        part: {
            file: label.name
            for label in _subfolders(folder)
            if label.name.lower() not in UNLABELLED
            for file in files_under(label)
            if file.suffix.lower() in suffixes
        }
        for part, folder in folders.items()
    }
    if not parts["train"]:
        raise InputError(
            f"{root} must hold a folder for each class, with that class's pictures or .txt files inside. "
            "For a table, name the file itself."
        )
    if unused := [file for file in files_under(root) if not any(file in files for files in parts.values())]:
        names = listed((file.relative_to(root) for file in unused), 3)
        notes.append(
            f"Skipped {counted(len(unused), 'file')} of another type or in no class folder: {names}."
        )
    return {part: files for part, files in parts.items() if files}
