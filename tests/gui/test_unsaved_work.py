import threading

import numpy as np
import pytest

from helpers.window_driver import StandardButton
from sargent.analysis.saving import open_analysis
from sargent.analysis.settings import Settings
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec

BLOBS = DatasetSpec("blobs", rows=200, outliers=3, seed=1)


def exclude_row(app):
    app.select_rows(5)
    app.window.execute_command("exclude_selected")


def confirm_row(app):
    app.select_rows(5)
    app.workspace.review_controller.set_selection_verdict("confirmed")


def undo_change(app):
    app.trigger_command("undo")


@pytest.mark.parametrize(
    ("expected", "change", "revert"),
    [
        ("excluded rows", exclude_row, undo_change),
        ("verdicts", confirm_row, undo_change),
        (
            "outlier threshold",
            lambda app: app.workspace.review_controller.set_threshold(0.5),
            lambda app: app.workspace.review_controller.set_threshold(1.0),
        ),
        (
            "column roles",
            lambda app: app.controller.set_roles(["x1"], "ignored"),
            lambda app: app.controller.set_roles(["x1"], "feature"),
        ),
    ],
)
def test_every_kind_of_work_is_guarded_until_it_is_reverted(app, expected, change, revert):
    app.open_file(source := app.write_file("blobs.csv", BLOBS))
    table, app.message_box_response = app.state.table, StandardButton.Cancel
    assert not app.state.has_unsaved_changes
    change(app)
    app.wait_until_idle()
    app.trigger_command("quit")
    app.open_file(source)
    app.paste(source.read_text(encoding="utf-8-sig"))
    app.workspace.open_commands.open_generated(BLOBS)
    app.wait_until_idle()
    assert [question.endswith(f"the {expected}.") for question in app.message_box_texts] == [True] * 4
    assert app.window.isVisible()
    assert app.state.table is table
    assert "•" in app.window.windowTitle()
    revert(app)
    app.wait_until_idle()
    assert not app.state.has_unsaved_changes
    assert "•" not in app.window.windowTitle()


def test_removing_saved_work_is_a_change(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    confirm_row(app)
    app.trigger_command("save", app.directory / "work.sargent")
    assert not app.state.has_unsaved_changes
    app.trigger_command("undo")
    assert app.state.has_unsaved_changes
    app.trigger_command("redo")
    assert not app.state.has_unsaved_changes


def test_saving_on_quit_waits_for_the_run_with_the_latest_exclusions(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.message_box_response, app.file_dialog_path = StandardButton.Save, app.directory / "work.sargent"
    exclude_row(app)
    app.window.close()
    app.wait_until(app.window.isHidden)
    assert open_analysis(app.file_dialog_path)[0].settings.preprocessing.excluded_rows == {5}


def test_a_verdict_given_while_another_table_loads_cancels_the_opening(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    table, may_load = app.state.table, threading.Event()
    app.controller.open_table(lambda: may_load.wait() and (generate_dataset(BLOBS), Settings()))
    confirm_row(app)
    may_load.set()
    app.wait_until_idle()
    assert (app.state.table, app.state.review.verdicts) == (table, {5: "confirmed"})
    assert "was not opened" in app.banner_text


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("a,b\n1,2\n")])
def test_saving_without_the_source_offers_to_store_the_table(app, damage):
    app.open_file(source := app.write_file("blobs.csv", BLOBS))
    confirm_row(app)
    damage(source)
    app.message_box_response, path = StandardButton.Cancel, app.directory / "work.sargent"
    app.trigger_command("save", path)
    assert "not saved" in app.banner_text
    assert app.state.has_unsaved_changes
    assert not path.exists()
    app.message_box_response = StandardButton.Yes
    app.trigger_command("save", path)
    app.workspace.review_controller.rename_cluster(0, "Big")
    app.trigger_command("save")
    assert ["Store the table in work.sargent?" in question for question in app.message_box_texts] == [True, True]
    result, review, _ = open_analysis(path)
    assert review == app.state.review
    np.testing.assert_array_equal(result.labels, app.state.result.labels)


def test_the_save_dialog_says_when_the_table_is_stored(app):
    app.open_file(source := app.write_file("blobs.csv", BLOBS))
    app.trigger_command("save")
    assert not any("every row" in text for text in app.file_dialogs[-1])
    app.paste(source.read_text(encoding="utf-8-sig"))
    app.trigger_command("save")
    assert all("every row" in text for text in app.file_dialogs[-1])


def test_work_that_a_save_could_not_hold_is_asked_about_again(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.controller.set_roles([column.name for column in app.state.table.columns], "ignored")
    app.wait_until_idle()
    app.file_dialog_path, app.message_box_response, continued = (
        app.directory / "work.sargent",
        StandardButton.Cancel,
        [],
    )
    app.workspace.save_commands.save_file(lambda: continued.append(True))
    app.wait_until_idle()
    assert "without later changes" in app.banner_text
    assert "column roles" in app.message_box_texts[-1]
    assert continued == []


def test_work_that_no_save_can_hold_is_not_offered_for_saving_again(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.controller.set_roles([column.name for column in app.state.table.columns], "ignored")
    app.wait_until_idle()
    app.file_dialog_path, app.message_box_response, continued = app.directory / "work.sargent", StandardButton.Save, []
    app.workspace.save_commands.confirm_unsaved_changes(lambda: continued.append(True))
    app.wait_until_idle()
    assert len(app.message_box_texts) == 2 and "could not be saved" in app.message_box_texts[-1] and not continued
