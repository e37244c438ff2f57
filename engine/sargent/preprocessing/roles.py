"""Role inference: which columns are features, name the rows, or hold known classes."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.options import COLUMN_ROLES
from sargent.preprocessing import messages
from sargent.preprocessing.column_classifier import ColumnClassifier
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.role_rules import apply_role_rules
from sargent.tables.table import Column, Table


@dataclass(frozen=True)
class RoleSuggestion:
    role: str
    rule: str = ""
    """The name of the rule that keeps the column out of the features."""
    is_category: bool = False
    """Whether the column holds categories, as text or as numeric codes."""

    @property
    def reason(self) -> str:
        """The rule as a phrase that follows the column name, such as "looks like an ID"."""
        return messages.EXCLUSION_REASONS.get(self.rule, "")


_suggestion_cache: WeakKeyDictionary[Table, dict[str, RoleSuggestion]] = WeakKeyDictionary()


def suggest_roles(table: Table) -> dict[str, RoleSuggestion]:
    """Return the default role of each column, by name."""
    if table not in _suggestion_cache:
        _suggestion_cache[table] = _infer_roles(table)
    return _suggestion_cache[table]


def resolve_roles(table: Table, options: PreprocessingOptions) -> dict[str, str]:
    """Return the role of each column. A name or truth column in `options.roles` replaces the suggested one."""
    for name, role in options.roles.items():
        table.get_column(name)
        if role not in COLUMN_ROLES:
            raise InputError(f"The role of {name} must be one of {', '.join(COLUMN_ROLES)}, not {role}.")
    overridden_roles = {"name", "truth"} & set(options.roles.values())
    return {
        name: options.roles.get(name, "ignored" if suggestion.role in overridden_roles else suggestion.role)
        for name, suggestion in _adjust_suggestions(table, options).items()
    }


def find_column_with_role(table: Table, roles: dict[str, str], role: str) -> Column | None:
    """Return the first column that has `role`."""
    return next((table.get_column(name) for name in roles if roles[name] == role), None)


def collect_role_diagnostics(table: Table, options: PreprocessingOptions) -> list[Diagnostic]:
    """Return one diagnostic per rule that left out columns whose role the user did not set."""
    names_by_rule: dict[str, list[str]] = {}
    for name, suggestion in _adjust_suggestions(table, options).items():
        if suggestion.rule and name not in options.roles and table.dataset_spec is None:
            names_by_rule.setdefault(suggestion.rule, []).append(name)
    return [messages.report_unused_columns(names, rule) for rule, names in names_by_rule.items()]


def _adjust_suggestions(table: Table, options: PreprocessingOptions) -> dict[str, RoleSuggestion]:
    """Return the suggestions under `options.use_categories`."""
    suggestions = suggest_roles(table)
    if options.use_categories:
        return suggestions
    categories = [name for name, suggestion in suggestions.items() if suggestion.is_category]
    codes = [name for name in categories if table.get_column(name).kind == "number"]
    measurement_count = sum(s.role == "feature" and not s.is_category for s in suggestions.values())
    # A majority of codes, such as the pixels of a bitmap, are the measurements.
    features = dict.fromkeys(codes if len(codes) > measurement_count else (), RoleSuggestion("feature", "", True))
    return suggestions | dict.fromkeys(categories, RoleSuggestion("ignored", "categories-off", True)) | features


def _infer_roles(table: Table) -> dict[str, RoleSuggestion]:
    rules, category_names = apply_role_rules(table)
    roles = {name: "ignored" if rule else "feature" for name, rule in rules.items()}
    truths = [name for name, rule in rules.items() if rule == "class-label"]
    texts = (c.name for c in table.columns if rules[c.name] == "text" and ColumnClassifier(c).is_mostly_unique())
    if (name := next(texts, None)) is not None:
        rules[name] = "row-names"
    names = [name for name, rule in rules.items() if rule == "row-names"]
    names += [name for name, rule in rules.items() if rule in ("identifier", "row-counter")]
    roles |= dict.fromkeys(truths[:1], "truth") | dict.fromkeys(names[:1], "name")
    return {name: RoleSuggestion(roles[name], rules[name], name in category_names) for name in roles}
