"""The `itmsc` command. Each subcommand is a module that imports its heavy parts only to run."""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from itmsc.cli import analyze, batch, convert, evaluate, figure, reproduce, train
from itmsc.cli.terminal import printable
from itmsc.errors import ITMSCError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(
        prog="itmsc", description="Sentiment toward a target in a tweet and its picture."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (analyze, batch, figure, convert, train, evaluate, reproduce):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run, resumes=module in (batch, train, reproduce))
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console or pipe may have no emoji
        sys.stdout.reconfigure(errors="backslashreplace")
    again = " Run the same command again to resume." if options.resumes else ""
    try:
        options.run(options)
    except ITMSCError as error:
        print(f"itmsc: {printable(error)}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"itmsc: {printable(error)}. No existing file was changed.{again}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\nitmsc: Stopped. No existing file was changed.{again}", file=sys.stderr)
        return 130
    return 0
