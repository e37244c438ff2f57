"""Detect start-up errors before Qt is imported, since Qt would abort without a usable message."""

import ctypes
import os
import sys

# What Qt's binaries link to, with the Debian package that holds each library.
_BASE_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_PLATFORM_LIBRARIES = {
    "wayland": {"libwayland-client.so.0": "libwayland-client0", "libwayland-cursor.so.0": "libwayland-cursor0"},
    "xcb": {
        "libX11-xcb.so.1": "libx11-xcb1",
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-randr.so.0": "libxcb-randr0",
        "libxcb-shape.so.0": "libxcb-shape0",
        "libxcb-sync.so.1": "libxcb-sync1",
        "libxcb-xfixes.so.0": "libxcb-xfixes0",
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    },
}
_NO_DISPLAY_MESSAGE = (
    "Sargent's window needs a display, and {}. Start it from a desktop or through `ssh -X`, "
    "or use the command line, which needs none: `sargent --help` or `python3 main.py --help`."
)


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _can_connect_to_x_server() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Left open: a server that loses its only client resets, and may then refuse Qt.
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)


def find_missing_packages(platform: str) -> list[str]:
    """The Debian packages that Qt still needs to run on `platform`, such as "xcb" or "offscreen"."""
    required_libraries = _BASE_LIBRARIES | _PLATFORM_LIBRARIES.get(platform, {})
    return [package for library, package in required_libraries.items() if not _can_load_library(library)]


def find_startup_error() -> str | None:
    """Return a message with the cause and the remedy if the window cannot open, or else None."""
    if sys.platform != "linux":
        return None
    default_platform = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    platform = os.environ.get("QT_QPA_PLATFORM") or default_platform
    display = os.environ.get("DISPLAY")
    if platform == "xcb" and not display:
        return _NO_DISPLAY_MESSAGE.format("there is none")
    if packages := find_missing_packages(platform):
        return (
            "Sargent's window needs system libraries that are missing. "
            f"On Debian or Ubuntu, run: sudo apt install {' '.join(packages)}"
        )
    if platform == "xcb" and not _can_connect_to_x_server():
        return _NO_DISPLAY_MESSAGE.format(f"the one named by DISPLAY={display} does not answer")
    return None
