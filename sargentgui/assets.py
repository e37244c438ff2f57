"""The icon and the sample tables."""

from pathlib import Path

from sargent.resources import get_resource_path

_SAMPLE_FILE_NAMES = {
    "Orchard fruit (synthetic)": "orchard_fruit.csv",
    "Pump readings (synthetic)": "pump_readings.csv",
    "Shop accounts (synthetic)": "shop_accounts.csv",
}


def get_icon_path() -> Path:
    return get_resource_path("icons/sargent.png")


def get_sample_paths() -> dict[str, Path]:
    """Return each sample's path by its title."""
    return {title: get_resource_path(f"samples/{name}") for title, name in _SAMPLE_FILE_NAMES.items()}
