"""The choices that a user has, with a plain line on each. Light to import: front ends start from it."""

DISTANCES = {
    "euclidean": "Straight-line distance.",
    "manhattan": "The sum of the column differences. Steadier with heavy tails.",
    "chebyshev": "The largest column difference.",
    "m-phi": "Sargent's M(φ): the best sum of the s largest differences, divided by φₛ.",
    "n-phi": "Sargent's N(φ): the differences, largest first, weighted by the increments of φ.",
    "prefix": "The first paper's formula as printed: differences divided by φ, in column order.",
}
PHI_DISTANCES = ("m-phi", "n-phi", "prefix")
GRID_DISTANCES = ("m-phi", "n-phi")
PHI_PRESETS = {"sqrt": "φₛ = √s", "one": "φₛ = 1", "log": "φₛ = 1 + ln s", "linear": "φₛ = s"}
SCALING_METHODS = {
    "auto": "The scaling, the logarithm and the column weights are chosen for the table.",
    "standard": "Each column gets mean 0 and standard deviation 1.",
    "robust": "Each column gets median 0 and interquartile range 1.",
    "minmax": "Each column runs from 0 to 1.",
    "none": "Values as they are. For columns in one unit.",
}
COLUMN_WEIGHTS = {
    "equal": "Every feature counts the same.",
    "related": "A feature that is unrelated to all the others does not form the clusters.",
    "numbers": "Only the related number columns form the clusters. Categories describe them.",
    "relevance": "Unrelated features do not count, and the others count more the more strongly they are related.",
}
MISSING_VALUE_STRATEGIES = {
    "skip": "Rows with a missing feature are left out, and still exported.",
    "impute": "Missing cells are filled in, and their rows are marked.",
}
RANKINGS = {
    "outlier": "Is something wrong in this row? Scores over the threshold are flagged.",
    "rarity": "Which rows are least like the others? This score flags nothing.",
}
COLUMN_ROLES = {
    "feature": "Used to form the clusters.",
    "name": "Names the rows in tables and tooltips.",
    "truth": "Known classes, to score the clusters against.",
    "ignored": "Carried along to the export.",
}
