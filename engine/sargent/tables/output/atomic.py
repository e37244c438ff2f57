"""Writing that leaves either the whole new file or the whole old one."""

import errno
import os
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sargent.errors import InputError

if sys.platform != "win32":
    import fcntl

_PART_PATTERN = f".sargent-{'[0-9a-f]' * 12}.part"
_SCRATCH_PREFIX, _SCRATCH_LOCK = "sargent-scratch-", "lock"
_ACL_ATTRIBUTE = "system.posix_acl_access"
# A writer locks its file just after creating it, so a newer empty file may be in use although it is unlocked.
_LOCK_GRACE_SECONDS = 60


@contextmanager
def write_atomically(path: Path | str, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` when the block exits without an error.

    A new file gets `mode`, less the umask. An overwritten file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    part_path = target.parent / f".sargent-{secrets.token_hex(6)}.part"
    try:
        overwrites = target.exists()
        if overwrites and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a directory or a device, not a file.")
        if overwrites and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        for part_file in target.parent.glob(_PART_PATTERN):
            _remove_if_stale(part_file)
        initial_mode = 0o600 if overwrites else mode
        unnamed_file = _open_unnamed_file(target.parent, initial_mode)
        with unnamed_file or open(part_path, "xb", opener=partial(os.open, mode=initial_mode)) as file:
            _lock_file(file)
            if overwrites:
                _copy_permissions(target, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed_file:
                os.link(f"/proc/self/fd/{file.fileno()}", part_path, follow_symlinks=True)
            if sys.platform == "win32":
                file.close()  # Windows cannot rename an open file. Elsewhere, closing releases the lock.
            part_path.replace(target)
    except OSError as error:
        cause = "its directory does not exist" if error.errno == errno.ENOENT else error.strerror or str(error)
        remedy = "; close it in other programs, or choose another path" * isinstance(error, PermissionError)
        raise InputError(f"Cannot write {path}: {cause[:1].lower()}{cause[1:]}{remedy}.") from error
    finally:
        with suppress(OSError):
            part_path.unlink()


@contextmanager
def create_scratch_directory() -> Iterator[str]:
    """Create a private temporary directory. If the process is killed, the next call removes it."""
    for lock_path in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*/{_SCRATCH_LOCK}"):
        if not lock_path.parent.is_symlink() and _remove_if_stale(lock_path):
            shutil.rmtree(lock_path.parent, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True) as directory,
        Path(directory, _SCRATCH_LOCK).open("xb", buffering=0) as lock_file,
    ):
        _lock_file(lock_file)
        lock_file.write(b"locked")
        yield directory


def _open_unnamed_file(directory: Path, mode: int) -> BinaryIO | None:
    """Open a file that the kernel frees if the process dies. Return None where O_TMPFILE is unsupported."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(directory, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None


def _lock_file(file: BinaryIO) -> None:
    """Mark `file` as in use until it is closed. Windows needs no lock: it cannot delete an open file."""
    if sys.platform != "win32":
        with suppress(OSError):  # On a file system without locks, `_remove_if_stale` removes nothing.
            fcntl.flock(file, fcntl.LOCK_EX)


def _remove_if_stale(path: Path) -> bool:
    """Remove `path` if its writer has died, and return whether it was removed."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return False
        if not status.st_size and time.time() - status.st_mtime < _LOCK_GRACE_SECONDS:
            return False
        if sys.platform != "win32":
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        path.unlink()
    except OSError:
        return False
    return True


def _copy_permissions(source: Path, descriptor: int) -> None:
    """Give the open file the owner, group, ACL and mode of `source`, as far as this user may."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32":
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        has_same_group = os.fstat(descriptor).st_gid == status.st_gid
        if not has_same_group:
            # The group bits now apply to another group, which gets no more access than other users had.
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        if sys.platform == "linux":
            with suppress(OSError):  # The directory's default ACL may grant more than `source` did.
                os.removexattr(descriptor, _ACL_ATTRIBUTE)
            if has_same_group:
                with suppress(OSError):
                    os.setxattr(descriptor, _ACL_ATTRIBUTE, os.getxattr(source, _ACL_ATTRIBUTE))
    os.fchmod(descriptor, mode)
