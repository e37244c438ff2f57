"""Table cells and text for clusters and scores."""

import math

from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.scoring import Scores
from sargent.formatting import format_number
from sargent.tables.table import Table
from sargentgui import theme
from sargentgui.plotting.markers import get_cluster_icon
from sargentgui.widgets.table import Cell

_MAX_NAME_LENGTH, _KEPT_NAME_LENGTH = 28, 10


def make_cluster_cell(cluster: int, review: Review) -> Cell:
    return Cell(review.cluster_name(cluster), icon=get_cluster_icon(cluster))


def make_row_cluster_cell(result: Result, review: Review, row_index: int) -> Cell:
    if result.labels[row_index] >= 0:
        return make_cluster_cell(int(result.labels[row_index]), review)
    is_excluded = row_index in result.settings.preprocessing.excluded_rows
    return Cell("excluded" if is_excluded else "left out", foreground=theme.get_muted_color())


def abbreviate_column_names(text: str, table: Table | None) -> str:
    """Elide the middle of each long column name in `text`, so that more of a sentence fits one line."""
    names = (column.name for column in (table.columns if table else ()) if len(column.name) > _MAX_NAME_LENGTH)
    for name in sorted(names, key=len, reverse=True):
        text = text.replace(name, f"{name[:_KEPT_NAME_LENGTH]}…{name[-_KEPT_NAME_LENGTH:]}")
    return text


def format_score(score: float) -> str:
    return "" if math.isnan(score) else f"{score:.2f}" if score < 100 else format_number(score, 3)


def make_score_cell(result: Scores, review: Review, row_index: int) -> Cell:
    score = float(result.outlier_score[row_index])
    if score > review.threshold:
        return Cell(f"○ {format_score(score)}", is_numeric=True, foreground=theme.get_error_color())
    return Cell(format_score(score), is_numeric=True)
