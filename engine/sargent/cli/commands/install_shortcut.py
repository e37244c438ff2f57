"""`sargent install-shortcut`: a launcher for the window in the system's list of applications."""

from argparse import ArgumentParser, Namespace

from sargent.cli import console
lazy from sargent.cli.launchers import get_launcher_path, install_launcher, remove_launcher

SUMMARY = "add Sargent to this user's list of applications"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="remove the launcher instead")


def run_command(arguments: Namespace) -> None:
    if arguments.remove:
        console.print_line(f"{'Removed' if remove_launcher() else 'There is no launcher at'} {get_launcher_path()}")
    else:
        install_launcher()
        console.print_line(f"Added {get_launcher_path()}")
