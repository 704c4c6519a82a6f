"""Parses the arguments, runs a command, and turns its failure into one message."""

import io
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import cache, partial

from .. import __version__
from .commands import config, evaluate, fit, inspect, predict

COMMANDS = {
    "fit": fit,
    "evaluate": evaluate,
    "predict": predict,
    "inspect": inspect,
    "config": config,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser("cmlr", description="Multi-class logistic regression on tables.")
    parser.add_argument("--version", action="version", version=f"cmlr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        own = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.add_arguments(own)
    options = parser.parse_args(arguments)
    if sys.stdout is None:  # it was closed
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            say_once = cache(partial(_say, "warning"))  # each piece of a table may find the same
            warnings.showwarning = lambda message, *_, **__: say_once(str(message))
            COMMANDS[options.command].run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough, and the last flush must not complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ModuleNotFoundError, MemoryError) as error:
        _say("error", str(error) or "There is not enough memory.")
        return 1
    return 0


def _say(kind: str, message: object) -> None:
    print(f"cmlr: {kind}: {message}", file=sys.stderr)
