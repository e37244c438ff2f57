"""A first clustering of a large file's leading rows, to show while the rest is read."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sargent.analysis.run import Run
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.cluster_map import build_map_data
from sargent.analysis.visualization.plot_data import Axis, Points
from sargent.analysis.visualization.timeline import Timeline
from sargent.errors import InputError
from sargent.tables.options import ReadOptions
from sargent.tables.reading import is_text_file, read_table

MIN_FILE_BYTES = 150_000_000
"""A smaller file is read whole within about a second."""
_ROW_COUNT = 20_000
_MAX_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class FilePreview:
    name: str
    row_count: int
    points: Points
    axes: tuple[Axis, Axis]
    cluster_count: int


def build_file_preview(path: Path, options: ReadOptions) -> FilePreview | None:
    """Return None for a small, binary or very wide file. Errors are left for the full read to report."""
    with suppress(InputError, OSError):
        if path.stat().st_size < MIN_FILE_BYTES or not is_text_file(path):
            return None
        if len(read_table(path, options, max_rows=1).columns) > _MAX_COLUMNS:
            return None
        run = Run(read_table(path, options, max_rows=_ROW_COUNT), Settings())
        step = next(run.iterate_steps())
        timeline = Timeline(run.features, (step,))
        map_data = build_map_data(timeline, None)
        points = map_data.get_points(timeline.compute_labels(0))
        return FilePreview(run.table.name, run.table.row_count, points, map_data.axes, len(step.model.centers))
    return None
