"""What the button of a diagnostic does, by its action code."""

from collections.abc import Callable, Mapping
from typing import Any

from sargentgui.controllers.review import ReviewController
from sargentgui.controllers.runs import RunController
from sargentgui.shell.open_commands import OpenCommands

type ActionHandler = Callable[[Mapping[str, Any]], object]
"""Takes the diagnostic's parameters."""


def build_action_handlers(
    controller: RunController, review_controller: ReviewController, open_commands: OpenCommands
) -> dict[str, ActionHandler]:
    return {
        "take-log": lambda _: controller.update_preprocessing(log=True),
        "keep-missing-codes": lambda values: controller.set_missing_codes(values["columns"], ()),
        "select-duplicates": lambda _: review_controller.select_duplicates(),
        "use-learning-speed": lambda _: controller.update_settings(method="learning-speed"),
        "choose-encoding": lambda _: open_commands.reopen_with_options(),
        "change-read-options": lambda _: open_commands.reopen_with_options(),
    }
