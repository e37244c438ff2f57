"""The other answers of the search, each one click away."""

from functools import partial
from itertools import zip_longest

from sargent.analysis.result import Alternative
from sargent.analysis.settings import describe_settings
from sargent.formatting import format_count
from sargentgui.components.base_panel import BasePanel
from sargentgui.widgets.controls import create_button, create_label, set_accessibility
from sargentgui.widgets.layout import create_hbox

_MAX_BUTTON_COUNT = 4


class SuggestionsPanel(BasePanel):
    def build_ui(self) -> None:
        self._label = create_label("Or:", muted=True)
        self.alternative_buttons = [
            create_button("Alternative", "Show another clustering.", partial(self._show_alternative, index))
            for index in range(_MAX_BUTTON_COUNT)
        ]
        tooltip = "The last change gave no result. Go back to the settings and rows of the displayed result."
        self.revert_button = create_button("Not run: restore the settings", tooltip, self._restore_settings)
        create_hbox(self._label, *self.alternative_buttons, self.revert_button, parent=self)
        for button in (*self.alternative_buttons, self.revert_button):
            button.setFixedHeight(self.fontMetrics().height() + 6)
        self.refresh_content()
        self.invalidate_on(self.state.result_changed, self.state.settings_changed, self.controller.run_ended)

    def refresh_content(self) -> None:
        result, search_run = self.state.result, self.state.search_run
        is_reverting = result is not None and result.settings != self.state.settings and not self.controller.is_running
        self.revert_button.setVisible(is_reverting)
        self._alternatives: list[Alternative] = []
        if result and search_run and not is_reverting:
            choice = Alternative(f"Back to {format_count(search_run.result.k, 'cluster')}", search_run.result.settings)
            self._alternatives = [
                item for item in (choice, *search_run.result.alternatives) if item.settings != result.settings
            ]
        self._label.setVisible(bool(self._alternatives))
        for button, alternative in zip_longest(self.alternative_buttons, self._alternatives[:_MAX_BUTTON_COUNT]):
            button.setVisible(alternative is not None)
            if alternative and result:
                button.setText(alternative.title)
                set_accessibility(button, alternative.title, _describe_alternative(alternative, result.k))

    def _show_alternative(self, index: int) -> None:
        if index < len(self._alternatives):
            self.controller.show_settings(self._alternatives[index].settings)

    def _restore_settings(self) -> None:
        self.controller.restore_run(self.state.current_run)


def _describe_alternative(alternative: Alternative, displayed_k: int) -> str:
    k = alternative.settings.k
    if k is None:
        difference = "The automatic choice"
    elif k == displayed_k:
        difference = "The same number of clusters, formed in another way"
    else:
        difference = "Fewer, larger clusters" if k < displayed_k else "More, smaller clusters"
    return f"{difference}: {describe_settings(alternative.settings)}."
