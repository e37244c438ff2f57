"""Replays the steps of a run at a limited frame rate."""

import math

from PySide6.QtCore import QObject, QTimer, Signal

from sargentgui.models.state import AppState

_MAX_PLAYBACK_MS, _MAX_FRAME_INTERVAL_MS, _MIN_FRAME_INTERVAL_MS = 2800, 280, 40
PLAYBACK_SPEEDS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)


class PlaybackController(QObject):
    playback_changed = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._state = state
        self._stride = 1
        self.speed = 1.0
        """The factor by which playback is faster than its default pace."""
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance_frame)
        state.timeline_changed.connect(self.pause_playback)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    @property
    def last_step_index(self) -> int:
        return len(self._state.timeline.steps) - 1 if self._state.timeline else 0

    def start_playback(self) -> None:
        if not self.last_step_index:
            return
        if self._state.step_index == self.last_step_index:
            self._state.set_step_index(0)
        step_interval_ms = min(_MAX_FRAME_INTERVAL_MS, _MAX_PLAYBACK_MS / self.last_step_index) / self.speed
        self._stride = math.ceil(_MIN_FRAME_INTERVAL_MS / step_interval_ms)
        self._timer.start(int(step_interval_ms * self._stride))
        self.playback_changed.emit()

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        if self.is_playing:
            self.start_playback()

    def pause_playback(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self.playback_changed.emit()

    def toggle_playback(self) -> None:
        if self.is_playing:
            self.pause_playback()
        else:
            self.start_playback()

    def seek_step(self, step_index: int) -> None:
        self.pause_playback()
        self._state.set_step_index(step_index)

    def move_step(self, offset: int) -> None:
        self.seek_step(self._state.step_index + offset)

    def finish_playback(self) -> None:
        if self.is_playing:
            self.seek_step(self.last_step_index)

    def _advance_frame(self) -> None:
        self._state.set_step_index(min(self._state.step_index + self._stride, self.last_step_index))
        if self._state.step_index == self.last_step_index:
            self.pause_playback()
