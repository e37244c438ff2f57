"""Migration of format 1 entries to format 2. It works on JSON alone, and is frozen with format 1."""

from typing import Any

import msgspec

from sargent.analysis.persistence.codec import Entry, convert_value
from sargent.analysis.persistence.records import DecodeError, require

# By format 1 tag: the format 2 tag, then every field, as `old:new` if it is renamed and `old:` if dropped.
_FORMAT_1_TYPES = {
    "analysis": "analysis source fingerprints:row_identity roles preparing_notes:preprocessing_diagnostics "
    "borrowed:is_fitted_on_other_data wild:extreme_value_rows held_out:held_out_rows unfitted:unfitted_rows "
    "labeller:pipeline fit review",
    "source": "source name rows:row_count digest options:read_options absolute:absolute_path "
    "relative:relative_path recipe:dataset_spec columns notes:diagnostics",
    "column": "column name header kind ends:cell_offsets text:cell_bytes values missing:missing_count "
    "decimal:decimal_separator exact_type bare:is_unformatted day_first:is_day_first",
    "read-options": "read-options separator:delimiter decimal:decimal_separator encoding header_row sheet",
    "recipe": "dataset-spec kind rows:row_count noise outliers:outlier_count clusters:cluster_count "
    "columns:column_count informative:informative_count seed",
    "fingerprints": "feature-row-identity whole:feature_fingerprint rows:row_indices keys",
    "settings": "settings plan:preprocessing method k distance phi grid init form training:parameters seed",
    "plan": "preprocessing-options roles scale log:log_transform missing components:component_count "
    "excluded:excluded_rows held_out:held_out_fraction order:feature_order",
    "training": "method-parameters activation rate momentum epochs starts width",
    "preparation": "preprocessor codings:encoders scaling:scaler filler:imputer components:pca",
    "coding": "column-encoder source:column_name kind categories complete:has_all_categories",
    "scaling": "scaler offsets scales log_units",
    "filler": "imputer anchors:centroids spreads:stds lows:lower_bounds highs:upper_bounds precision",
    "components": "pca mean axes:components shares:explained_variance_ratio",
    "labeller": "pipeline preparation:preprocessor model order:cluster_order outlier_model explainer",
    "outlier-model": "outlier-model frame:transform ellipses:components enough:early_stop_distance "
    "views:detectors middles:score_medians widths:score_ranges",
    "outlier-frame": "column-transform centers scales bent:log_columns origins:log_origins "
    "tails:tail_lengths bends:log_strengths ends:log_limits",
    "outlier-views": "global-detectors rarities:negative_log_density axes middles:axis_medians "
    "weights:axis_weights landmarks core",
    "ellipses": "gaussian-components means spreads:stds axes gains:precision_eigenvalue_offsets fences:thresholds",
    "explainer": "explainer outlier_model ranges:quantiles ellipse_clusters:component_clusters",
    "fit": "fit settings steps last_fit_start stopped:is_stopped k_choice:k_selection silhouette centers "
    "notes:diagnostics",
    "step": "step model objective objective_name event moved:reassigned_count labels: "
    "converged:is_converged iterations:iteration_count notes:diagnostics",
    "k-choice": "k-selection k best_split ks:k_values evidence:scores criterion verdict:structure_summary "
    "sampled:is_sampled",
    "silhouette": "silhouette value sampled:is_sampled",
    "review": "review threshold verdicts names:cluster_names",
    "center-model": "centroid-model centers distance spread:kernel_scale",
    "distance": "distance name phi grid",
    "learned-model": "network-model frame:transform network",
    "learning-frame": "input-transform origin unit:scale axes",
    "split-tree": "split-tree splits activation centers typical_square:reference_squared_distance",
    "split": "split parent mean weights typical_lead:margin_scale",
    "linear-layer": "linear-layer centers counts scatter",
    "quadratic-layer": "quadratic-layer centers counts scatter floor:variance_floor",
    "free-layer": "prototype-layer neurons:prototypes neuron_labels:prototype_labels reach:knn_distances "
    "centers typical_square:reference_squared_distance",
}


class _Format1Object(msgspec.Struct):
    type: str
    fields: dict[str, Any]


def migrate_format_1(entries: list[Entry]) -> list[Entry]:
    """Convert format 1 `entries` to format 2. Each keeps its index, and array entries are unchanged."""
    migrated = [entry if entry.get("type") == "array" else _migrate_entry(entry) for entry in entries]
    # Format 1 kept some method parameters in the settings, and the others in the entry that those refer to.
    for settings in (entry for entry in migrated if entry["type"] == "settings"):
        index = convert_value(settings["parameters"], int)
        require(0 <= index < len(entries) and entries[index].get("type") == "training", "No training entry.")
        values = migrated[index] | {name: settings.pop(name) for name in ("distance", "phi", "grid", "init", "form")}
        tag = values.pop("type")
        migrated[index] = {"type": tag, "values": {name: value for name, value in values.items() if value is not None}}
    return migrated


def _migrate_entry(entry: Entry) -> Entry:
    original = convert_value(entry, _Format1Object)
    require(original.type in _FORMAT_1_TYPES, f"Unknown format 1 type {original.type!r}.")
    tag, *renames = _FORMAT_1_TYPES[original.type].split()
    new_names = {rename.split(":")[0]: rename.split(":")[-1] for rename in renames}
    require(original.fields.keys() == new_names.keys(), f"Unexpected fields in {original.type!r}.")
    migrated: Entry = {"type": tag}
    for name, value in original.fields.items():
        if name in ("notes", "preparing_notes"):
            migrated[new_names[name]] = list(map(_migrate_note, convert_value(value, list[str])))
        elif name == "verdict":
            migrated[new_names[name]] = _migrate_note(value)
        elif new_names[name]:
            migrated[new_names[name]] = _migrate_value(value)
    return migrated


def _migrate_note(message: Any) -> Entry:
    return {"code": "note", "severity": "info", "message": message}


def _migrate_value(value: Any) -> Any:
    match value:
        case list():
            return [_unwrap_scalar(item) for item in value]
        case {"map": pairs}:
            return {str(key): item for key, item in convert_value(pairs, list[tuple[int | str, str]])}
    return _unwrap_scalar(value)


def _unwrap_scalar(value: Any) -> Any:
    match value:
        case {"ref": int(index)} | {"set": {"ref": int(index)}}:
            return index
        case {"float": "nan" | "inf" | "-inf" as text}:
            return text
        case dict() | list():
            raise DecodeError("A format 1 value has an unknown encoding.")
    return value
