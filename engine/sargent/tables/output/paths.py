"""Checks of output paths, made before any work starts."""

from pathlib import Path

from sargent.errors import InputError


def is_same_file(path: Path | None, other_path: Path | None) -> bool:
    """Return whether both paths exist and name one file, directly or through a link."""
    try:
        return path is not None and other_path is not None and path.samefile(other_path)
    except OSError:
        return False


def check_output_path(output_path: Path | None, *source_paths: Path | None) -> None:
    """Raise `InputError` if writing `output_path` would overwrite one of `source_paths`."""
    for source_path in filter(None, source_paths):
        if is_same_file(output_path, source_path):
            raise InputError(f"Writing {output_path} would replace the source {source_path.name}; choose another name.")


def check_output_paths(*output_paths: Path | None) -> None:
    """Raise `InputError` if an output directory does not exist, or two outputs have one path."""
    paths = list(filter(None, output_paths))
    for path in paths:
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: its directory does not exist.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Each output needs a file of its own.")
