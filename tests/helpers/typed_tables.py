"""Tables that pass through type inference, as those of a file do."""

import numpy as np

from sargent.preprocessing.roles import suggest_roles
from sargent.tables.reading import read_pasted_text


def make_typed_table(columns, has_header=True):
    """Read `columns`, a mapping from names to cells, as tab-separated text."""
    rows = zip(*(np.asarray(cells).astype(str) for cells in columns.values()), strict=True)
    return read_pasted_text("\n".join(map("\t".join, [list(columns), *rows] if has_header else rows)))


def get_rules(table):
    """Return the rule that leaves out each column that is no feature."""
    return {name: suggestion.rule for name, suggestion in suggest_roles(table).items() if suggestion.rule}


def generate_measurements(rng, classes, names=("length", "width")):
    """Return columns in which each of `classes` is a well separated Gaussian cluster."""
    return {
        name: (20 + 8 * np.roll(np.arange(classes.max() + 1), j)[classes] + rng.normal(size=len(classes))).round(2)
        for j, name in enumerate(names)
    }


def generate_category(rng, classes, noise_fraction, levels=("ash", "elm", "fir", "oak")):
    """Return a category that follows `classes`, except in a random `noise_fraction` of the rows."""
    codes = rng.permutation(len(levels))[classes % len(levels)]
    is_noise = rng.random(len(classes)) < noise_fraction
    return np.array(levels)[np.where(is_noise, rng.integers(len(levels), size=len(classes)), codes)]
