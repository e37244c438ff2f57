import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers.window_driver import TIMEOUT_SECONDS, StandardButton
from sargent.analysis.review import Review
from sargent.datasets.spec import DatasetSpec
from sargentgui.recovery import store

BLOBS = DatasetSpec("blobs", rows=200, outliers=3, seed=1)


def restart_window(app, answer):
    app.message_box_response = answer
    app.message_box_texts.clear()
    app.window.deleteLater()
    app.open_window()
    app.wait_until_idle()


def simulate_crash(app):
    """Close the window, and put back the recovery files as a killed process would have left them."""
    app.wait_until_idle()
    backup = shutil.copytree(app.recovery_directory, app.directory / "backup", ignore=shutil.ignore_patterns("*.lock"))
    app.close_window()
    shutil.copytree(backup, app.recovery_directory, dirs_exist_ok=True)
    shutil.rmtree(backup)


def review_table(app):
    app.select_rows(3)
    app.workspace.review_controller.set_selection_verdict("dismissed")
    app.wait_until_idle()


def list_manifests(app):
    return list(app.recovery_directory.glob("*/manifest.json"))


@pytest.mark.skipif(sys.platform != "linux", reason="Needs POSIX signals and the XDG directories.")
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM", "SIGHUP"])
def test_work_survives_a_killed_process_and_a_deleted_source(app, signal_name):
    source = app.write_file("blobs.csv", BLOBS)
    app.close_window()
    process = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("review_process.py"), source, signal_name],
        env=os.environ | {"XDG_STATE_HOME": str(app.directory / "state"), "XDG_CONFIG_HOME": str(app.directory)},
        umask=0,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == -signal.Signals[signal_name]
    for path in (app.recovery_directory, *app.recovery_directory.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    source.unlink()
    restart_window(app, StandardButton.Yes)
    assert "blobs.csv" in app.message_box_texts[0]
    assert app.state.review == Review(0.75, {3: "confirmed"}, {0: "Big"})
    assert app.state.result.settings.preprocessing.excluded_rows == {7}
    assert app.state.table.path == source
    assert app.state.has_unsaved_changes
    app.assert_views_consistent()
    app.close_window()
    assert list(app.recovery_directory.iterdir()) == []


@pytest.mark.parametrize("origin", ["pasted", "deleted", "changed"])
def test_a_table_without_a_file_is_restored_even_after_a_second_crash(app, origin):
    source = app.write_file("blobs.csv", BLOBS)
    if origin == "pasted":
        app.paste(source.read_text(encoding="utf-8-sig"))
    else:
        app.open_file(source)
    if origin == "changed":
        source.write_text("a,b\n1,2\n")
    else:
        source.unlink()
    review_table(app)
    expected = app.state.result
    for _ in range(2):
        simulate_crash(app)
        restart_window(app, StandardButton.Yes)
        assert app.state.review.verdicts == {3: "dismissed"}
        assert "Restored" in app.banner_text
        assert app.state.result.diagnostics == expected.diagnostics
        np.testing.assert_array_equal(app.state.result.labels, expected.labels)
        np.testing.assert_array_equal(app.state.result.outlier_score, expected.outlier_score)


def test_exclusions_and_roles_survive_although_their_run_never_ended(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.controller.update_preprocessing(excluded_rows=frozenset({4}), roles={"x1": "ignored"})
    app.window.prepare_for_termination()
    app.close_window()
    restart_window(app, StandardButton.Yes)
    assert app.state.result.settings.preprocessing.excluded_rows == {4}
    assert app.state.result.features.roles["x1"] == "ignored"


def test_a_postponed_or_failed_restore_loses_nothing(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    review_table(app)
    simulate_crash(app)
    restart_window(app, StandardButton.Cancel)
    app.close_window()
    (analysis_path,) = app.recovery_directory.glob("*/*.sargent")
    content = analysis_path.read_bytes()
    analysis_path.write_bytes(b"")
    restart_window(app, StandardButton.Yes)
    assert "could not be restored" in app.banner_text
    app.close_window()
    analysis_path.write_bytes(content)
    restart_window(app, StandardButton.Cancel)
    app.message_box_response = StandardButton.Yes
    app.trigger_command("restore")
    assert app.state.review.verdicts == {3: "dismissed"}


def test_discarded_work_is_removed(app):
    app.open_file(source := app.write_file("blobs.csv", BLOBS))
    review_table(app)
    app.open_file(source)
    assert list(app.recovery_directory.iterdir()) == []
    review_table(app)
    simulate_crash(app)
    restart_window(app, StandardButton.Discard)
    assert list(app.recovery_directory.iterdir()) == []


def test_saved_or_reverted_work_is_not_offered(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    review_table(app)
    assert len(list_manifests(app)) == 1
    app.trigger_command("undo")
    assert list_manifests(app) == []
    app.trigger_command("redo")
    app.trigger_command("save", app.directory / "work.sargent")
    simulate_crash(app)
    restart_window(app, StandardButton.Yes)
    assert app.message_box_texts == []
    assert list(app.recovery_directory.iterdir()) == []


def test_a_second_window_leaves_the_files_of_the_first(app):
    app.open_file(source := app.write_file("blobs.csv", BLOBS))
    review_table(app)
    first_window, expected = app.window, list_manifests(app)
    (lock_path,) = app.recovery_directory.glob("*.lock")
    os.utime(lock_path, (1e9, 1e9))
    app.open_window()
    app.open_file(source)
    review_table(app)
    assert app.message_box_texts == []
    assert len(list_manifests(app)) == 2
    app.close_window()
    app.window.deleteLater()
    app.window = first_window
    assert list_manifests(app) == expected
    assert lock_path.exists()


def test_a_verdict_rewrites_only_the_manifest(app, monkeypatch):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.workspace.review_controller.rename_cluster(0, "Big")
    app.wait_until_idle()
    monkeypatch.delattr(store, "save_analysis")
    review_table(app)
    assert b"dismissed" in list_manifests(app)[0].read_bytes()


def test_a_failed_autosave_is_reported(app):
    app.recovery_directory.parent.mkdir(parents=True)
    app.recovery_directory.write_text("not a directory")
    app.open_file(app.write_file("blobs.csv", BLOBS))
    review_table(app)
    assert "Autosave failed" in app.banner_text
