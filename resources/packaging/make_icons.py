"""Draw the SVG icon in the formats that launchers need: `python resources/packaging/make_icons.py`."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QGuiApplication, QImageReader

ICON = Path(__file__).resolve().parents[1] / "icons" / "sargent.svg"
SIZES = {".png": 256, ".ico": 128, ".icns": 512}


def main() -> None:
    application = QGuiApplication(["make_icons", "-platform", "offscreen"])
    for suffix, size in SIZES.items():
        reader = QImageReader(str(ICON))
        reader.setScaledSize(QSize(size, size))
        if not reader.read().save(str(ICON.with_suffix(suffix))):
            raise SystemExit(f"Qt could not write the {suffix} icon.")
    application.shutdown()


if __name__ == "__main__":
    main()
