"""Diagnostics of k-means."""

from sargent.diagnostics import define_diagnostic


@define_diagnostic("kmeans-cycle", "warning")
def report_cycle() -> str:
    return "k-means entered a cycle, as it can with this distance; the best step of the cycle was kept."


@define_diagnostic("kmeans-not-converged", "warning")
def report_iteration_limit(max_iter: int) -> str:
    return f"k-means did not converge in {max_iter} iterations."
