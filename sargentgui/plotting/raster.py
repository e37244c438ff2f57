"""Kernels between rows and pixels. A scatter item takes seconds for a million rows."""

import math
from typing import NamedTuple

import numpy as np

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.jit import jit_kernel


class Viewport(NamedTuple):
    """The visible part of the plane, and its size in device pixels. Pixel row 0 is at the bottom."""

    left: float
    bottom: float
    x_scale: float
    """Pixels per unit."""
    y_scale: float
    width: int
    height: int


@jit_kernel
def count_visible_points(x: Floats, y: Floats, viewport: Viewport) -> int:
    count = 0
    for point in range(len(x)):
        pixel_x, pixel_y = (
            (x[point] - viewport.left) * viewport.x_scale,
            (y[point] - viewport.bottom) * viewport.y_scale,
        )
        count += (pixel_x >= 0) & (pixel_x < viewport.width) & (pixel_y >= 0) & (pixel_y < viewport.height)
    return count


@jit_kernel
def accumulate_sprites(
    x: Floats,
    y: Floats,
    color_indices: Labels,
    colors: Floats,
    sprites: Floats,
    viewport: Viewport,
    margin: int,
    canvas: Floats,
) -> None:
    """Add each visible point's sprite to `canvas`.

    Parameters
    ----------
    x, y : ndarray of shape (n_points,)
    color_indices : ndarray of shape (n_points,)
        Row of `colors` for each point. Modulo n_shapes, it also selects the sprite.
    colors : ndarray of shape (n_colors, 4)
    sprites : ndarray of shape (n_shapes, size, size)
    viewport : Viewport
    margin : int
        Padding of `canvas` in pixels, at least half of a sprite's size.
    canvas : ndarray of shape (height + 2 * margin + 1, width + 2 * margin + 1, 4)
        Coverage-weighted sums of (red, green, blue, 1), updated in place.
    """
    shape_count, size, _ = sprites.shape
    offset = margin - size / 2 + 0.5
    for point in range(len(x)):
        pixel_x, pixel_y = (
            (x[point] - viewport.left) * viewport.x_scale,
            (y[point] - viewport.bottom) * viewport.y_scale,
        )
        if not (0 <= pixel_x < viewport.width and 0 <= pixel_y < viewport.height):
            continue
        left, bottom = np.uintp(pixel_x + offset), np.uintp(pixel_y + offset)
        color_index = np.uintp(color_indices[point])
        shape = np.uintp(0) if shape_count == 1 else color_index % np.uintp(shape_count)
        red, green, blue = colors[color_index, 0], colors[color_index, 1], colors[color_index, 2]
        for row in range(np.uintp(size)):
            for column in range(np.uintp(size)):
                weight = sprites[shape, row, column]
                canvas[bottom + row, left + column, 0] += weight * red
                canvas[bottom + row, left + column, 1] += weight * green
                canvas[bottom + row, left + column, 2] += weight * blue
                canvas[bottom + row, left + column, 3] += weight


@jit_kernel
def composite_canvas(
    canvas: Floats, margin: int, min_opacity: float, max_opacity: float, half_saturation_count: float, image: Indexes
) -> None:
    """Composite `canvas` over `image`, premultiplied RGBA of shape (height, width, 4), and zero `canvas`.

    A pixel takes the mean color of its points, so the last cluster drawn hides no other. Its opacity runs from
    `min_opacity` for one point towards `max_opacity`, and is halfway at `half_saturation_count` more points.
    """
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            pixel_y, pixel_x = np.uintp(row + margin), np.uintp(column + margin)
            weight = canvas[pixel_y, pixel_x, 3]
            if weight > 0:
                density = math.sqrt(max(weight - 1, 0) / half_saturation_count)
                opacity = min(weight, 1) * (min_opacity + (max_opacity - min_opacity) * density / (1 + density))
                scale = 255 * opacity / weight
                for channel in range(4):
                    background = image[row, column, channel] * (1 - opacity)
                    image[row, column, channel] = min(canvas[pixel_y, pixel_x, channel] * scale + background, 255)
                    canvas[pixel_y, pixel_x, channel] = 0


@jit_kernel
def find_nearest_point(
    x: Floats, y: Floats, viewport: Viewport, query_x: float, query_y: float, pick_radius_px: float
) -> int:
    """Return the index of the point nearest to the query and within `pick_radius_px` of it, or −1."""
    nearest_point, min_squared_distance = -1, pick_radius_px * pick_radius_px
    for point in range(len(x)):
        squared_distance = ((x[point] - query_x) * viewport.x_scale) ** 2 + (
            (y[point] - query_y) * viewport.y_scale
        ) ** 2
        if squared_distance < min_squared_distance:
            nearest_point, min_squared_distance = point, squared_distance
    return nearest_point


@jit_kernel
def mark_rows_in_stencil(
    x: Floats, y: Floats, row_indices: Indexes, viewport: Viewport, stencil: Indexes, row_mask: Mask
) -> None:
    """Set `row_mask` for each point on a nonzero pixel of `stencil`, of shape (height, width)."""
    for point in range(len(x)):
        pixel_x, pixel_y = (
            (x[point] - viewport.left) * viewport.x_scale,
            (y[point] - viewport.bottom) * viewport.y_scale,
        )
        if 0 <= pixel_x < viewport.width and 0 <= pixel_y < viewport.height and stencil[int(pixel_y), int(pixel_x)]:
            row_mask[row_indices[point]] = True
