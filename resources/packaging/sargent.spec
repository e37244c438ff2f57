# PyInstaller's description of the folder. Build it with build_folder.py.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

RESOURCES = Path(SPECPATH).parent
PACKAGES = ("sargent", "sargentgui")
ICON = {"win32": "sargent.ico", "darwin": "sargent.icns"}.get(sys.platform)

analysis = Analysis(
    [str(RESOURCES / "packaging" / "launch.py")],
    # These packages import some of their modules by name, which PyInstaller cannot follow.
    hiddenimports=[module for name in (*PACKAGES, "chardet", "pyreadstat") for module in collect_submodules(name)],
    datas=[
        *[file for name in PACKAGES for file in collect_data_files(name, excludes=["**/__pycache__"])],
        *[(str(RESOURCES / name), f"sargentgui/resources/{name}") for name in ("icons", "samples")],
        (str(RESOURCES.with_name("docs") / "*.md"), "sargentgui/docs"),
        (str(RESOURCES.with_name("docs") / "pictures"), "sargentgui/docs/pictures"),
        (str(RESOURCES.parent / "LICENSE"), "."),
    ],
    # numba caches a kernel only if it can find the source file.
    module_collection_mode={"sargent": "py", "sargentgui": "py"},
    # QtNetwork is unused, and collecting it fails on a system without Kerberos libraries.
    excludes=["hypothesis", "matplotlib", "mypy", "pandas", "PySide6.QtNetwork", "pytest", "tkinter"],
)
modules = PYZ(analysis.pure)
programs = [
    EXE(
        modules,
        analysis.scripts,
        name=name,
        console=name == "sargent",
        exclude_binaries=True,
        icon=ICON and str(RESOURCES / "icons" / ICON),
    )
    for name in ("sargent", "sargent-gui")
]
COLLECT(*programs, analysis.binaries, analysis.datas, name="Sargent")
