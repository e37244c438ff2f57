"""The diagnostics of model selection."""

from collections.abc import Sequence

from sargent.diagnostics import Action, define_diagnostic
from sargent.formatting import format_list

_STRUCTURE_MESSAGES = {
    "strong": "Strong structure: {k} groups with clear gaps between them.",
    "moderate": "Moderate structure: {k} groups, some of which touch or overlap.",
    "partial": "Moderate structure: {group_count} separate groups, cut into {k} clusters. "
    "No clear gap sets off clusters {touching}.",
    "continuum": "Weak structure: one continuum, cut into segments. No clear gap divides the {k} clusters.",
    "cloud": "No real clusters: the rows form one cloud with no gaps, so k = 1. "
    "For segments anyway, the best split is k = {k}.",
    "single": "All rows are in one cluster.",
    "unrated": "The {k} clusters are too many, or too small, to rate their separation.",
    "too-few-rows": "There are too few rows to show clusters, so k = 1.",
    "constant": "All rows, or nearly all, are the same, so k = 1.",
}
_REASONS = {
    "partial": "the search was stopped, and this was its best so far",
    "trivial": "there was nothing to compare",
    "valleys": "the rows form compact groups with sparse space between them",
    "shapes": "chains of neighboring rows form separate groups that need not be round",
    "tails": "most columns have wild values on both sides, which the L1 distance tolerates",
    "cloud": "no test found a gap or a second group",
    "likelihood": "elongated, overlapping groups describe the rows best",
    "consensus": "several algorithms agree best on that number",
    "default": "that does best on tables without clear gaps",
}


@define_diagnostic("structure")
def report_structure(kind: str, k: int, group_count: int = 0, touching_clusters: Sequence[int] = ()) -> str:
    touching = format_list(list(map(str, touching_clusters)), max_items=8) if touching_clusters else ""
    return _STRUCTURE_MESSAGES[kind].format(k=k, group_count=group_count, touching=touching)


@define_diagnostic("choice")
def report_choice(description: str, basis: str) -> str:
    return f"Chose {description}, because {_REASONS[basis]}."


@define_diagnostic("nonconvex-clusters", "warning", Action("use-learning-speed", "Use learning speed"))
def report_nonconvex_clusters(k: int) -> str:
    return f"These clusters cut across curved or uneven groups. Learning speed was tried, and separates all {k}."
