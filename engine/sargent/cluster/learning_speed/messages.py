"""Diagnostics of learning-speed clustering."""

from sargent.diagnostics import define_diagnostic


@define_diagnostic("learning-speed-form")
def report_selected_form(form: str) -> str:
    shape = "tilted ellipsoids" if form == "quadratic" else "clusters of any shape"
    return f"Learning speed took the {form} form: {shape}."


@define_diagnostic("learning-speed-dense-boundary", "warning")
def report_dense_boundary() -> str:
    return (
        "A boundary crosses a dense region, since every first-epoch split passes through the mean. "
        "The auto form may do better."
    )


@define_diagnostic("learning-speed-kmeans-fallback", "warning")
def report_kmeans_fallback() -> str:
    return "A cluster had too few rows to describe without storing them, so k-means set the boundaries."


@define_diagnostic("learning-speed-not-converged", "warning")
def report_epoch_limit() -> str:
    return "Training had not converged at its last epoch; allow more epochs, or change the learning rate."


@define_diagnostic("learning-speed-reduced")
def report_dimension_reduction(form: str, component_count: int) -> str:
    return f"The {form} form worked on the first {component_count} principal components."
