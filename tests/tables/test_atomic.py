import os
import signal
import stat
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pytest

from sargent.cli import program
from sargent.tables.output import atomic
from sargent.tables.output.atomic import create_scratch_directory, write_atomically

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX signals and permissions.")

WRITER = """
import pathlib, sys
from sargent.tables.output import atomic
if sys.argv[2] == "named":
    atomic._open_unnamed_file = lambda directory, mode: None
with atomic.write_atomically(sys.argv[1]) as file, atomic.create_scratch_directory() as scratch:
    pathlib.Path(scratch, "rows").write_text("rows")
    file.write(b"rows")
    file.flush()
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["unnamed", "named"])
def target(request, tmp_path, monkeypatch):
    """An existing file, which is replaced with or without O_TMPFILE."""
    if request.param == "named":
        monkeypatch.setattr(atomic, "_open_unnamed_file", lambda directory, mode: None)
    path = tmp_path / "rows.csv"
    path.write_text("old")
    return path


@contextmanager
def run_writer_until_killed(path, file_kind, scratch_root):
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path, file_kind],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch_root)},
    ) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield
        finally:
            process.kill()


def write_file(path):
    with write_atomically(path) as file:
        file.write(b"new")


def get_permissions(status):
    return stat.S_IMODE(status.st_mode), status.st_gid


def assign_other_group(path):
    groups = {1, 2} if os.geteuid() == 0 else set(os.getgroups())
    if not (groups := groups - {path.stat().st_gid}):
        pytest.skip("This user is in only one group.")
    os.chown(path, -1, min(groups))


def test_sigkill_leaves_no_file_with_o_tmpfile(tmp_path, tmp_path_factory):
    if not (probe := atomic._open_unnamed_file(tmp_path, 0o600)):
        pytest.skip("This file system has no O_TMPFILE.")
    probe.close()
    with run_writer_until_killed(tmp_path / "rows.csv", "unnamed", tmp_path_factory.mktemp("scratch")):
        pass
    assert list(tmp_path.iterdir()) == []


def test_temporary_files_are_removed_only_after_their_writer_dies(tmp_path, tmp_path_factory, monkeypatch):
    scratch_root = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch_root))

    def count_files_after_next_export():
        with create_scratch_directory():
            write_file(tmp_path / "other.csv")
        return len(list(tmp_path.glob(".sargent-*.part"))), len(list(scratch_root.iterdir()))

    (tmp_path / "download.part").write_text("another program's file")
    with run_writer_until_killed(tmp_path / "rows.csv", "named", scratch_root):
        assert count_files_after_next_export() == (1, 1)
    assert count_files_after_next_export() == (0, 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["download.part", "other.csv"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_an_overwritten_file_keeps_its_mode_and_group(target, monkeypatch, mode):
    assign_other_group(target)
    target.chmod(mode)
    expected, initial_modes, copy_permissions = get_permissions(target.stat()), [], atomic._copy_permissions

    def record_initial_mode(source, descriptor):
        initial_modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        copy_permissions(source, descriptor)

    monkeypatch.setattr(atomic, "_copy_permissions", record_initial_mode)
    with write_atomically(target) as file:
        assert get_permissions(os.fstat(file.fileno())) == expected
        file.write(b"new")
    assert initial_modes == [0o600]
    assert (target.read_text(), get_permissions(target.stat())) == ("new", expected)


def test_another_group_gains_no_access_when_the_group_cannot_be_kept(target, monkeypatch):
    def refuse_change(*_):
        raise PermissionError

    assign_other_group(target)
    target.chmod(0o660)
    monkeypatch.setattr(os, "fchown", refuse_change)
    write_file(target)
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_an_overwritten_file_keeps_its_acl(target):
    # Tag, permissions and ID: the owner, user 1234, the owning group, the mask and others.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(target, "system.posix_acl_access", acl)
    except AttributeError, OSError:
        pytest.skip("This file system has no POSIX ACLs.")
    write_file(target)
    assert os.getxattr(target, "system.posix_acl_access") == acl


def test_a_new_file_follows_the_umask(target):
    write_file(path := target.with_name("new.csv"))
    assert get_permissions(path.stat()) == get_permissions(target.stat())


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP"])
def test_a_signal_interrupts_a_command_unless_it_is_ignored(target, signal_name):
    number = signal.Signals[signal_name]
    previous_handler = signal.signal(number, lambda *_: None)
    try:
        with pytest.raises(KeyboardInterrupt), program._handle_sigterm_as_interrupt(), write_atomically(target):
            signal.raise_signal(number)
        assert [path.read_text() for path in target.parent.iterdir()] == ["old"]
        signal.signal(number, signal.SIG_IGN)
        with program._handle_sigterm_as_interrupt():
            assert signal.getsignal(number) == signal.SIG_IGN
    finally:
        signal.signal(number, previous_handler)
