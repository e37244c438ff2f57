"""A build backend with no dependencies, so that the set-up is tested with the real pip and no network."""

import tomllib
from pathlib import Path
from zipfile import ZipFile


def write_wheel(directory, name, files, requires=(), entry_points="", version=1):
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    record = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: test\n{needs}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": entry_points,
        "RECORD": "",
    }
    path = Path(directory, f"{name}-{version}-py3-none-any.whl")
    with ZipFile(path, "w") as wheel:
        metadata_files = {f"{name}-{version}.dist-info/{key}": text for key, text in record.items()}
        for member, text in (files | metadata_files).items():
            wheel.writestr(member, text)
    return path.name


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    scripts = project["scripts"] | project["gui-scripts"]
    entry_points = "[console_scripts]\n" + "".join(f"{name} = {scripts[name]}\n" for name in scripts)
    files = {"toy.pth": str(Path.cwd())}
    return write_wheel(wheel_directory, "toy", files, project["dependencies"], entry_points)
