"""Parses the arguments, runs a command, and turns its failure into one message."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from .. import __version__
from . import config

COMMANDS = {"config": config}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser("cmlr", description="Multi-class logistic regression on tables.")
    parser.add_argument("--version", action="version", version=f"cmlr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        command.add_arguments(
            commands.add_parser(name, help=command.HELP, description=command.HELP)
        )
    options = parser.parse_args(arguments)
    try:
        COMMANDS[options.command].run(options)
    except ValueError as error:
        print(f"cmlr: error: {error}", file=sys.stderr)
        return 1
    return 0
