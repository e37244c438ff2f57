"""The command line that reproduces a result."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import asdict

from sargent.analysis.inspection.baseline import needs_baseline
from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.settings import Settings
from sargent.cli.arguments.schema import format_schema_flags
from sargent.cli.notation import format_name_list, format_row_ranges
from sargent.errors import InputError
from sargent.preprocessing.roles import suggest_roles
from sargent.resources import find_executable
from sargent.tables.options import SEPARATORS, ReadOptions
from sargent.tables.reading import is_source_unchanged

# Linux takes 131,072 bytes in one argument, and Windows 32,767 characters in all.
_MAX_COMMAND_LENGTH = 30_000 if os.name == "nt" else 120_000


def format_command(result: Result, review: Review) -> str:
    """Return the command for a POSIX shell, or for PowerShell on Windows. Generated data takes two lines."""
    join = _join_for_powershell if os.name == "nt" else shlex.join
    text = "\n".join(join([_get_program(), *arguments[1:]]) for arguments in build_command_arguments(result, review))
    if len(text) > _MAX_COMMAND_LENGTH:
        raise InputError("Too many rows are marked to fit in a command; save the analysis instead.")
    return text


def build_command_arguments(result: Result, review: Review) -> list[list[str]]:
    """Return the arguments of each command that reproduces `result`, or raise `InputError` if none can."""
    table = result.table
    if result.is_stopped or result.features.is_fitted_on_other_data:
        cause = "This run was stopped early" if result.is_stopped else "The file has changed since this run"
        raise InputError(f"{cause}, so no command repeats it; run it again first.")
    if not is_source_unchanged(table):
        raise InputError(f"{table.name} has changed since this run, so no command repeats it; open it again.")
    # The outlier models then come from a run without the exclusions, in which the search may choose otherwise.
    has_baseline = needs_baseline(result.settings.preprocessing, table.row_count)
    flags = build_configuration_flags(result.settings if has_baseline else result.chosen_settings)
    flags += _build_column_flags(result)
    flags += _build_review_flags(review) + format_schema_flags(table.overrides)
    if table.path is not None:
        return [["sargent", "cluster", str(table.path.absolute()), *flags, *_build_reading_flags(table.read_options)]]
    if table.dataset_spec is None:
        raise InputError("This table is not in a file, so no command can read it; export it and open that.")
    spec = asdict(table.dataset_spec)
    kind = spec.pop("kind")
    file = f"generated-{kind}.csv"
    return [["sargent", "generate", kind, *_format_flags(spec), "-o", file], ["sargent", "cluster", file, *flags]]


def _get_program() -> str:
    """Return "sargent" if that starts this installation, and otherwise its path, as for a checkout."""
    executable_path, on_path = find_executable("sargent"), shutil.which("sargent")
    return "sargent" if not executable_path or (on_path and executable_path.samefile(on_path)) else str(executable_path)


def _format_flags(values: Mapping[str, object], defaults: Mapping[str, object] | None = None) -> list[str]:
    arguments = []
    for name, value in values.items():
        if value is None or value == "" or (defaults and name in defaults and value == defaults[name]):
            continue
        flag = f"--{name.replace('_', '-')}"
        for text in map(str, value if isinstance(value, list) else [value]):
            arguments += [flag] if value is True else [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return arguments


def build_configuration_flags(settings: Settings) -> list[str]:
    """Return the flags for the method and the encoding: all that the search may choose."""
    method = settings.build_method()
    values = {
        name: "{}x{}".format(*value) if isinstance(value, tuple) else value for name, value in method.values.items()
    }
    defaults = vars(Settings()) | {parameter.name: parameter.default for parameter in method.parameters}
    values = {"method": settings.method, **values, "seed": settings.seed}
    options = settings.preprocessing
    values |= {"scale": options.scale, "log": options.log or None, "weights": options.weights}
    values |= {"components": options.component_count}
    return ["-k", str(settings.k or "auto"), *_format_flags(values, defaults)]


def _build_column_flags(result: Result) -> list[str]:
    options, roles = result.chosen_settings.preprocessing, result.features.roles
    suggested = {name: suggestion.role for name, suggestion in suggest_roles(result.table).items()}
    features = [encoder.source_name for encoder in result.features.preprocessor.encoders]
    added = [name for name in features if suggested[name] != "feature"]
    ignored = [
        name for name, role in roles.items() if role == "ignored" and (suggested[name] != role or name in options.roles)
    ]
    is_reordered = features != [name for name in roles if roles[name] == "feature"]
    # `--columns` ignores every other column, even one that the outlier score would read.
    checker = result.pipeline.checker
    is_shorter = len(features) <= len(added + ignored) and (not checker or set(checker.columns.names) <= set(features))
    # A generated table's columns are all features, which its CSV need not show.
    if is_reordered or options.feature_order or is_shorter or result.table.dataset_spec is not None:
        ignored = [name for name in ignored if suggested[name] not in ("feature", "ignored")]
        values: dict[str, object] = {"columns": format_name_list(features), "ignore": format_name_list(ignored)}
    else:
        values = {"use": format_name_list(added), "ignore": format_name_list(ignored)}
    for role in ("truth", "name"):
        role_columns = [name for name in roles if roles[name] == role]
        if role_columns and (role == "truth" or suggested[role_columns[0]] != role):
            values[role] = role_columns[0]
        if extra_columns := [name for name in role_columns[1:] if suggested[name] == "feature"]:
            values["ignore"] = format_name_list(ignored := ignored + extra_columns)
    values |= {"missing": options.missing, "held_out": options.held_out_fraction or None}
    values["reference"] = format_row_ranges(options.reference_rows)
    return _format_flags(values | {"exclude": format_row_ranges(options.excluded_rows)}, vars(Settings().preprocessing))


def _build_review_flags(review: Review) -> list[str]:
    values: dict[str, object] = {"threshold": float(review.threshold)}
    for flag, verdict in (("confirm", "confirmed"), ("dismiss", "dismissed")):
        values[flag] = format_row_ranges(row for row, row_verdict in review.verdicts.items() if row_verdict == verdict)
    arguments = _format_flags(values, vars(Review()))
    for cluster, name in sorted(review.names.items()):
        arguments += _format_flags({"cluster_name": name and f"{cluster + 1}={name}"})
    return arguments


def _build_reading_flags(options: ReadOptions) -> list[str]:
    """Return every read option, since the table does not know which were detected and which were chosen."""
    names = {separator: name for name, separator in SEPARATORS.items()}
    separator = names.get(options.separator or "", options.separator)
    decimal = {".": "point", ",": "comma"}.get(options.decimal or "")
    return _format_flags(asdict(options) | {"separator": separator, "decimal": decimal, "layout_version": None})


def _join_for_powershell(arguments: list[str]) -> str:
    """Build a call. Windows PowerShell 5.1 corrupts an argument with a double quote, so such a one is refused."""
    if any('"' in argument or (argument.endswith("\\") and " " in argument) for argument in arguments):
        raise InputError("PowerShell cannot pass a name with a double quote or a final backslash; save the analysis.")
    return ("" if arguments[0] == "sargent" else "& ") + " ".join(map(_quote_for_powershell, arguments))


def _quote_for_powershell(argument: str) -> str:
    """Quote one argument. PowerShell ends a string at typographic single quotes too."""
    if re.fullmatch(r"(--?)?[A-Za-z][A-Za-z0-9_-]*|[1-9][0-9]*", argument):
        return argument
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", argument) + "'"
