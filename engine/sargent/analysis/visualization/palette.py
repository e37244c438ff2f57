"""The colors of the clusters, the same in the window and the report."""

from functools import cache
from itertools import product

import numpy as np

from sargent.arrays import Floats

# Okabe and Ito's colors for color-blind readers, less the yellow and black that vanish on one theme.
_BASE_COLORS = {
    False: ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    True: ("#2b8fd6", "#e69f00", "#12b586", "#cc79a7", "#9ad6fa", "#e0620d"),
}
_LIGHTNESS = {False: (0.36, 0.80), True: (0.54, 0.93)}
_CHROMA = (0.06, 0.19)
PALETTE_SIZE = 64
# After Paul Tol's muted scheme, so that a column's categories are not mistaken for clusters.
_CATEGORY_COLORS = {
    False: (
        "#44aa99",
        "#882255",
        "#999933",
        "#332288",
        "#cc6677",
        "#66b8e0",
        "#117733",
        "#c9b455",
        "#aa4499",
        "#222222",
    ),
    True: (
        "#44aa99",
        "#e0669f",
        "#b3b33c",
        "#8c7bea",
        "#f0a0a0",
        "#88ccee",
        "#2f9e55",
        "#ddcc77",
        "#b84fd0",
        "#eeeeee",
    ),
}
CATEGORY_COLOR_COUNT, RAMP_COLOR_COUNT = 10, 32
# Points of viridis (van der Walt and Smith), in the order in which the contrast with the background grows.
_RAMP_STOPS = {
    False: ("#bddf26", "#4ec36b", "#21918c", "#355f8d", "#440154"),
    True: ("#46508f", "#2a788e", "#22a884", "#7ad151", "#fde725"),
}

# Linear RGB as seen with full color vision, protanopia and deuteranopia (Viénot, Brettel and Mollon, 1999).
_COLOR_VISION_MATRICES = np.array(
    [
        np.eye(3),
        [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
        [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
    ]
)
# The two steps from linear RGB to Ottosson's Oklab, where distance is perceived difference.
_RGB_TO_LMS = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_LMS_TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def convert_to_oklab(colors: list[str]) -> Floats:
    """Convert hex colors to Oklab under each type of color vision, to shape (3, n_colors, 3)."""
    encoded = np.array([list(bytes.fromhex(color[1:])) for color in colors]) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    simulated = np.clip(linear @ _COLOR_VISION_MATRICES.transpose(0, 2, 1), 0, 1)
    return np.cbrt(simulated @ _RGB_TO_LMS.T) @ _LMS_TO_OKLAB.T


@cache
def _build_palette(dark: bool) -> tuple[str, ...]:
    """Extend the base colors by farthest-point sampling, with the least distance over the types of color vision."""
    base_colors = _BASE_COLORS[dark]
    colors = [*base_colors, *("#" + bytes(rgb).hex() for rgb in product(range(0, 256, 28), repeat=3))]
    oklab = convert_to_oklab(colors)
    lightness, chroma = oklab[0, :, 0], np.hypot(oklab[0, :, 1], oklab[0, :, 2])
    usable_mask = (lightness == lightness.clip(*_LIGHTNESS[dark])) & (chroma == chroma.clip(*_CHROMA))
    min_distances = np.where(usable_mask, np.inf, 0)
    palette = []
    for rank in range(PALETTE_SIZE):
        index = rank if rank < len(base_colors) else int(min_distances.argmax())
        palette.append(colors[index])
        distances = np.linalg.norm(oklab - oklab[:, index, None], axis=2)
        # Colors must be further apart for full color vision, which is most readers'.
        distances[0] /= 2
        min_distances = np.minimum(min_distances, distances.min(axis=0))
    return tuple(palette)


def get_cluster_colors(k: int, dark: bool = False) -> list[str]:
    """Return one "#rrggbb" per cluster. A cluster's color does not depend on k; colors repeat after 64."""
    colors = _build_palette(dark) if k > len(_BASE_COLORS[dark]) else _BASE_COLORS[dark]
    return [colors[cluster % len(colors)] for cluster in range(k)]


def get_key_colors(color_count: int, is_ramp: bool, dark: bool = False) -> list[str]:
    """Return one "#rrggbb" per category, or per level of a ramp from low to high."""
    if not is_ramp:
        return list(_CATEGORY_COLORS[dark][:color_count])
    stops = np.array([list(bytes.fromhex(color[1:])) for color in _RAMP_STOPS[dark]])
    levels = np.linspace(0, len(stops) - 1, color_count)
    channels = [np.interp(levels, np.arange(len(stops)), channel).round().astype(np.uint8) for channel in stops.T]
    return ["#" + rgb.tobytes().hex() for rgb in np.column_stack(channels)]
