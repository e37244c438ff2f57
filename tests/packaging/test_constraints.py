"""constraints.txt pins every direct and transitive dependency at a version in its required range."""

import tomllib
from importlib import metadata
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
CONSTRAINT_LINES = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
PINS = [Requirement(line) for line in CONSTRAINT_LINES if not line.startswith("#")]
PLATFORM_ENVIRONMENTS = [
    {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
]


def applies_to(requirement, environment):
    return requirement.marker is None or requirement.marker.evaluate(environment)


def get_pinned_version(pin):
    [specifier] = pin.specifier
    return specifier.version


def find_unsatisfied_requirements(requirement_strings):
    """Return the requirements that lack a pin, or whose pin is out of range, on any platform."""
    unsatisfied = set()
    for environment in PLATFORM_ENVIRONMENTS:
        pins = {canonicalize_name(pin.name): pin for pin in PINS if applies_to(pin, environment)}
        for requirement in map(Requirement, requirement_strings):
            pin = pins.get(canonicalize_name(requirement.name))
            if applies_to(requirement, environment) and not (pin and get_pinned_version(pin) in requirement.specifier):
                unsatisfied.add(str(requirement))
    return unsatisfied


def test_every_constraint_is_an_exact_version_without_url():
    assert all([specifier.operator for specifier in pin.specifier] == ["=="] for pin in PINS)
    assert not any("://" in line for line in CONSTRAINT_LINES)


def test_pins_satisfy_pyproject():
    requirements = chain(
        PYPROJECT["build-system"]["requires"],
        PYPROJECT["project"]["dependencies"],
        *PYPROJECT["project"]["optional-dependencies"].values(),
        *PYPROJECT["dependency-groups"].values(),
    )
    assert find_unsatisfied_requirements(list(requirements)) == set()


def test_pins_satisfy_the_requirements_of_installed_pinned_packages():
    distributions = [
        distribution
        for pin in PINS
        for distribution in metadata.distributions(name=pin.name)
        if distribution.version == get_pinned_version(pin)
    ]
    requirements = [requirement for each in distributions for requirement in each.requires or ()]
    assert requirements
    assert find_unsatisfied_requirements(requirements) == set()


def test_missing_and_out_of_range_pins_are_detected():
    unsatisfied = {"numpy<2", 'absent; sys_platform == "win32"'}
    assert find_unsatisfied_requirements([*unsatisfied, "numpy"]) == unsatisfied
