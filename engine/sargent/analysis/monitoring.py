"""The control limits of a reference period, bound to a table's columns: scores and findings."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sargent.analysis import messages
from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.value_text import format_value
from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices
from sargent.diagnostics import Diagnostic
from sargent.formatting import format_list
from sargent.outliers.monitor import THRESHOLDS, WINDOW, ChannelKind, Monitor, MonitorState, fit_monitor
from sargent.preprocessing.encoding import ColumnEncoder, find_unknown_categories
from sargent.preprocessing.features import Features
from sargent.preprocessing.time_axis import find_time_axis
from sargent.tables.table import Table

_MIN_RELIABLE_ROWS = 200
_MIN_SERIAL_CORRELATION = 0.5
_SERIAL_SAMPLE_SIZE = 5_000
_NOVELTY_SCORE = 1.4


@dataclass(frozen=True, eq=False)
class SeriesScores:
    """What the monitor found in each matrix row."""

    channels: Indexes
    """The channel that explains the outlier score, from 1 and negated for a low value. 0 if another model does.
    The numbers after the monitor's channels stand for a novel cell in each matrix column.
    """
    exceeded_bits: NDArray[np.uint8]
    """Packed, one bit per matrix column: whether it is beyond a limit or in that channel. None is set for channel 0."""


def _read_rows(features: Features, indices: Indexes | slice) -> Floats:
    """Return matrix rows with NaN in place of each imputed number, which is no measurement."""
    X, preprocessor = features.matrix[indices], features.preprocessor
    if features.imputed_mask[indices].any():
        X, row_indices = X.copy(), features.row_indices[indices]
        for column in np.flatnonzero(preprocessor.numeric_mask):
            if (values := features.table.get_column(preprocessor.source_names[column]).values) is not None:
                X[np.isnan(values[row_indices]), column] = np.nan
    return X


def fit_reference_monitor(features: Features) -> Monitor | None:
    """Fit the limits of the number features, or return None if there is no reference period."""
    if not features.options.reference_rows:
        return None
    # Held-out rows are part of the series, which would otherwise have jumps.
    indices, preprocessor = np.flatnonzero(features.fit_mask | features.held_out_mask), features.preprocessor
    monitor = fit_monitor(_read_rows(features, indices), np.flatnonzero(preprocessor.numeric_mask))
    closed_columns = [
        columns.start
        for encoder, columns in zip(preprocessor.encoders, preprocessor.column_slices, strict=True)
        if columns.stop > columns.start and _is_closed(features.table, encoder, features.row_indices[indices])
    ]
    return replace(monitor, closed_columns=np.array(closed_columns, np.int64))


def _is_closed(table: Table, encoder: ColumnEncoder, reference_rows: Indexes) -> bool:
    """Return whether a novel cell would be a surprise after `reference_rows`."""
    if _find_novel_cells(table, encoder)[reference_rows].any():
        return False
    if not encoder.is_categorical:
        return True
    # A column such as a batch number keeps gaining categories.
    codes = table.get_column(encoder.source_name).get_categories()[0][reference_rows]
    return bool(np.isin(codes[codes >= 0], codes[: len(codes) // 2]).all())


def _find_novel_cells(table: Table, encoder: ColumnEncoder) -> Mask:
    """Find the table rows with an unknown category or an inferred missing-value code.

    A failed sensor often reads a constant such as 0, which the whole table then suggests as such a code.
    """
    column = table.get_column(encoder.source_name)
    if encoder.is_categorical:
        (codes, names), unknown_names = column.get_categories(), set(find_unknown_categories(column, encoder)[1])
        return np.array([*(name in unknown_names for name in names), False])[codes]
    if column.schema.detected_codes and column.values is not None and column.base.values is not None:
        return np.isnan(column.values) & ~np.isnan(column.base.values)
    return np.zeros(table.row_count, bool)


def _get_drifting_names(features: Features, monitor: Monitor) -> list[str]:
    columns = monitor.columns[(monitor.drift_rates > 0) & (monitor.kinds == ChannelKind.LEVEL)]
    return [features.preprocessor.source_names[column] for column in columns]


def find_serial_columns(features: Features, monitor: Monitor) -> set[str]:
    """Return the columns that drift or are autocorrelated, for which a model of independent rows is wrong."""
    names, rows = set(_get_drifting_names(features, monitor)), features.row_indices[features.fit_mask]
    indices = sample_stratified_indices(len(rows) - 1, _SERIAL_SAMPLE_SIZE)
    for column in features.table.columns:
        if column.values is not None:
            pairs = column.values[rows[[indices, indices + 1]]]
            ranks = np.searchsorted(np.sort(pairs[0]), pairs[:, ~np.isnan(pairs).any(axis=0)])
            if ranks.size and np.var(ranks[0] - ranks[1]) < 2 * (1 - _MIN_SERIAL_CORRELATION) * np.var(ranks):
                names.add(column.name)
    return names


def check_reference(features: Features, monitor: Monitor | None) -> list[Diagnostic]:
    """Report what the reference period showed, and whether it can be relied on."""
    if monitor is None:
        return []
    row_count = int(np.count_nonzero(features.fit_mask))
    drifting_names = _get_drifting_names(features, monitor) if row_count >= THRESHOLDS.min_stationary_rows else []
    diagnostics = [messages.report_reference(row_count, drifting_names)]
    if row_count < _MIN_RELIABLE_ROWS:
        diagnostics.append(messages.report_short_reference(row_count, _MIN_RELIABLE_ROWS))
    if (axis := find_time_axis(features.table)) and np.mean(np.diff(axis.epoch_days) < 0) > 0.01:
        diagnostics.append(messages.report_unordered_rows(axis.name))
    return diagnostics


def raise_scores(features: Features, state: MonitorState, outlier_scores: Floats) -> SeriesScores:
    """Raise `outlier_scores`, one per matrix row, to the scores of the monitor, and advance its `state`."""
    (row_count, column_count), columns = features.matrix.shape, state.monitor.columns
    kinds = state.monitor.kinds
    series = SeriesScores(np.zeros(row_count, np.int32), np.zeros((row_count, -(-column_count // 8)), np.uint8))
    chunk_size = compute_chunk_size(3 * column_count)
    for start in range(0, row_count if len(columns) else 0, chunk_size):
        raise_if_cancelled()
        chunk = slice(start, start + chunk_size)
        ratios = state.score_next_rows(_read_rows(features, chunk))
        magnitudes = np.abs(ratios)
        rows, best = np.arange(len(ratios)), magnitudes.argmax(axis=1)
        # Logarithmic above the threshold, as the other scores are.
        scores = np.minimum(magnitudes[rows, best], 1) + np.log(magnitudes[rows, best].clip(1, 1e300))
        # The rows of one shift get one cause, whichever model scores each higher.
        gives_reason = (scores > outlier_scores[chunk]) | ((scores > 1) & (kinds[best] == ChannelKind.LEVEL))
        np.maximum(outlier_scores[chunk], scores, out=outlier_scores[chunk])
        series.channels[chunk] = np.where(ratios[rows, best] < 0, -1 - best, 1 + best) * gives_reason
        is_exceeded = np.zeros((len(rows), column_count), bool)
        is_exceeded[rows, columns[best]] = gives_reason
        exceeding_rows, exceeding_channels = np.nonzero(magnitudes > 1)
        is_exceeded[exceeding_rows, columns[exceeding_channels]] = gives_reason[exceeding_rows]
        series.exceeded_bits[chunk] = np.packbits(is_exceeded, axis=1)
    encoders = {encoder.source_name: encoder for encoder in features.preprocessor.encoders}
    for column in state.monitor.closed_columns.tolist():
        encoder = encoders[features.preprocessor.source_names[column]]
        if (is_novel := _find_novel_cells(features.table, encoder)).any():
            rows = np.flatnonzero(is_novel[features.row_indices])
            series.channels[rows[outlier_scores[rows] < _NOVELTY_SCORE]] = len(columns) + 1 + column
            series.exceeded_bits[rows[outlier_scores[rows] <= 1]] = 0
            series.exceeded_bits[rows, column // 8] |= 128 >> column % 8
            outlier_scores[rows] = np.maximum(outlier_scores[rows], _NOVELTY_SCORE)
    return series


def describe_channels(features: Features, monitor: Monitor, indices: Indexes, channels: Indexes) -> list[Finding]:
    """Return the findings of the matrix rows `indices`, whose scores come from `channels` as in `SeriesScores`."""
    findings = np.empty(len(indices), object)
    for channel in np.unique(channels).tolist():
        raise_if_cancelled()
        mask = channels == channel
        findings[mask] = _describe_channel(features, monitor, indices[mask], abs(channel) - 1, channel > 0)
    return findings.tolist()


def _describe_channel(
    features: Features, monitor: Monitor, indices: Indexes, channel: int, is_high: bool
) -> list[Finding]:
    preprocessor, is_novel = features.preprocessor, channel >= len(monitor.columns)
    column = channel - len(monitor.columns) if is_novel else monitor.columns[channel]
    source = features.table.get_column(name := preprocessor.source_names[column])
    cells = [f"{name} is {text.strip()}" for text in source.get_texts(features.row_indices[indices])]
    if is_novel:
        return [Finding(f"{cell}, which never occurs in the reference period.", cell, name) for cell in cells]
    if (kind := monitor.kinds[channel]) == ChannelKind.CHANGE:
        reason = "{}, and changes more from row to row than in the reference period."
        return [Finding(reason.format(cell), f"{name} jumps or fluctuates", name) for cell in cells]
    values, expected = features.matrix[indices, column], np.full(len(indices), monitor.centers[channel])
    direction, predictors = "above" if is_high else "below", tuple[str, ...]()
    basis, cause = "the reference period", f"{name} is {direction} its reference level"
    if kind == ChannelKind.RESIDUAL:
        coefficients = monitor.coefficients[channel - len(monitor.columns)]
        others = np.setdiff1d(np.flatnonzero(coefficients), column)
        expected -= (features.matrix[np.ix_(indices, others)] * coefficients[others]).sum(axis=1)
        predictors = tuple(preprocessor.source_names[other] for other in others)
        basis, cause = format_list(predictors), f"{name} does not match {format_list(predictors)}"
    is_sustained = np.abs(values - expected) <= monitor.row_limits[channel]
    limits = np.where(is_sustained, monitor.window_limits[channel], monitor.row_limits[channel])
    scaled_ranges = expected[:, None] + limits[:, None] * [-1, 0, 1]
    ranges = preprocessor.scaler.select_column(column).inverse_transform(scaled_ranges.reshape(-1, 1)).reshape(-1, 3)

    @lru_cache(2)
    def format_range(low: float, center: float, high: float) -> tuple[str, str]:
        # Enough digits that the ends of the range differ from its center.
        digits = int(np.clip(2 + np.log10(abs(center) / max(high - low, 1e-9 * abs(center), 1e-300) + 1), 3, 9))
        texts = [format_value(source.schema, value, digits) for value in (center, low, high)]
        return texts[0], " to ".join(texts[1:])

    findings = []
    for cell, (low, center, high), has_shift in zip(cells, ranges.tolist(), is_sustained.tolist(), strict=True):
        text, range_text = format_range(low, center, high)
        reason = f"{cell}; about {text} is expected from {basis}."
        reason += f" The last {WINDOW} rows average {direction} that." if has_shift else ""
        findings.append(
            Finding(reason, cause, name, center, low, high, text, range_text, predictors, is_conditional=True)
        )
    return findings
