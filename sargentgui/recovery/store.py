"""One table's recovery files, in a private directory that one process has locked.

| File | Written |
|---|---|
| `source/NAME`, a copy of the table's file | Once, so that the work outlives its source |
| `*.sargent` | Once for each result |
| `manifest.json`, with the review | After each change. It is written last, and names the analysis file |
"""

import secrets
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import ReferenceType, ref

import msgspec
from PySide6.QtCore import QLockFile

from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.saving import SourceUnavailableError, open_analysis, save_analysis
from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.output.atomic import write_atomically
from sargentgui.models.edits import Edits

_DIRECTORY_MODE, _FILE_MODE = 0o700, 0o600
_COPY_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True)
class Snapshot:
    result: Result
    edits: Edits
    """Its exclusions and roles are ahead of `result` while a run is in progress."""


class Manifest(msgspec.Struct, frozen=True):
    """The field names are the JSON keys, which the next version of Sargent may have to read."""

    table_name: str
    source_uri: str | None
    """A URI, because a path may hold bytes that are not UTF-8."""
    analysis_name: str
    threshold: float
    verdicts: Mapping[int, str]
    names: Mapping[int, str]
    excluded: frozenset[int]
    roles: Mapping[str, str]


class RecoveryStore:
    """Its methods may be called from any thread."""

    def __init__(self, root: Path, name: str | None = None) -> None:
        self.directory = root / (name or secrets.token_hex(8))
        self._manifest_path = self.directory / "manifest.json"
        # Qt also holds a native lock on it, so a living process keeps it however old it is.
        self._lock_file = QLockFile(f"{self.directory}.lock")
        self._mutex = threading.Lock()
        self._is_removed = False
        self._saved_result: ReferenceType[Result] | None = None
        self._analysis_name = ""

    def try_lock(self) -> bool:
        if not self._lock_file.isLocked():
            if not self._lock_file.tryLock(0):
                return False
            Path(self._lock_file.fileName()).chmod(_FILE_MODE)
        return True

    def release_lock(self) -> None:
        """Leave the files for another window, or for the next start."""
        self._lock_file.unlock()

    def get_modified_time(self) -> float | None:
        """None if the store holds no work."""
        try:
            return self._manifest_path.stat().st_mtime
        except FileNotFoundError:
            return None

    def write_snapshot(self, snapshot: Snapshot | None) -> None:
        """None means that nothing is unsaved. The copy of the source stays for the next change."""
        with self._mutex:
            raise_if_cancelled()
            if self._is_removed:
                return
            try:
                if snapshot is None:
                    self._manifest_path.unlink(missing_ok=True)
                else:
                    self._write_files(snapshot)
            except OSError as error:
                raise InputError(f"Cannot write to {self.directory.parent}: {error.strerror}.") from error

    def read_manifest(self) -> Manifest:
        try:
            return msgspec.json.decode(self._manifest_path.read_bytes(), type=Manifest)
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{self._manifest_path} is damaged or unreadable.") from error

    def load_analysis(self, manifest: Manifest) -> tuple[Result, Review]:
        with self._mutex:
            result, _, _ = open_analysis(self.directory / manifest.analysis_name)
            if manifest.source_uri is not None:
                result = _replace_source_path(result, Path.from_uri(manifest.source_uri))
            return result, Review(manifest.threshold, manifest.verdicts, manifest.names)

    def remove_files(self) -> None:
        with self._mutex:
            self._is_removed = True
            if self._lock_file.isLocked():
                # The manifest goes first, so that an interrupted removal leaves nothing to offer.
                with suppress(OSError):
                    self._manifest_path.unlink()
                shutil.rmtree(self.directory, ignore_errors=True)
                self.release_lock()

    def _write_files(self, snapshot: Snapshot) -> None:
        root, result, edits = self.directory.parent, snapshot.result, snapshot.edits
        root.mkdir(_DIRECTORY_MODE, parents=True, exist_ok=True)
        root.chmod(_DIRECTORY_MODE)
        if not self.try_lock():
            raise InputError(f"Cannot create a lock file in {root}.")
        self.directory.mkdir(_DIRECTORY_MODE, exist_ok=True)
        is_current = self._saved_result is not None and self._saved_result() is result
        if not (is_current and (self.directory / self._analysis_name).exists()):
            self._analysis_name, self._saved_result = self._write_analysis(result), ref(result)
        manifest = Manifest(
            result.table.name.encode(errors="replace").decode(),
            result.table.path.absolute().as_uri() if result.table.path else None,
            self._analysis_name,
            float(edits.review.threshold),
            edits.review.verdicts,
            edits.review.names,
            edits.excluded,
            edits.roles,
        )
        with write_atomically(self._manifest_path, _FILE_MODE) as file:
            file.write(msgspec.json.encode(manifest))
        for path in self.directory.glob("*.sargent"):
            if path.name != self._analysis_name:
                path.unlink()

    def _write_analysis(self, result: Result) -> str:
        """Return the new file's name. The previous file stays until the manifest no longer names it."""
        path = self.directory / f"{secrets.token_hex(8)}.sargent"
        path.touch(_FILE_MODE)  # Overwriting keeps the mode.
        if result.table.path is not None:
            result = _replace_source_path(result, self._copy_source(result.table.path))
        try:
            save_analysis(path, result, Review())
        except SourceUnavailableError:
            save_analysis(path, result, Review(), embed_table=True)
        return path.name

    def _copy_source(self, source_path: Path) -> Path:
        """Return the path of the copy, which does not exist if `source_path` cannot be opened."""
        copy_path = self.directory / "source" / source_path.name
        if not copy_path.exists():
            copy_path.parent.mkdir(_DIRECTORY_MODE, exist_ok=True)
            with suppress(OSError), source_path.open("rb") as source, write_atomically(copy_path, _FILE_MODE) as copy:
                while chunk := source.read(_COPY_CHUNK_BYTES):
                    raise_if_cancelled()
                    copy.write(chunk)
        return copy_path


def lock_abandoned_stores(root: Path) -> list[RecoveryStore]:
    """The stores with work that no living process holds, newest first. Those without work are removed."""
    modified_times = {}
    for name in {path.name.partition(".")[0] for path in root.glob("[0-9a-f]" * 16 + "*")}:
        store = RecoveryStore(root, name)
        if store.try_lock():
            if (modified_time := store.get_modified_time()) is None:
                store.remove_files()
            else:
                modified_times[store] = modified_time
    return sorted(modified_times, key=modified_times.__getitem__, reverse=True)


def _replace_source_path(result: Result, path: Path) -> Result:
    return replace(result, features=replace(result.features, table=replace(result.table, path=path)))
