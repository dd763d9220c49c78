"""The ``foldcube`` command. A subcommand's module is imported only when it is called."""

from importlib import import_module
from typing import Any

import click

from foldcube import __version__
from foldcube.errors import InputError

COMMANDS = (
    "demo", "init", "check", "run", "status", "compare", "report", "export",
    "explain", "predict", "extract", "segment", "diff", "schedule",
)  # fmt: skip


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """Finds the command NAME as ``command`` in the module of that name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"{__package__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise BadInput(f"{place}{error.strerror or error}.") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="foldcube")
def main() -> None:
    """Find out which classifier is really better on your cohort.

    \b
    Example:
      foldcube init cohort.xlsx --label outcome
      foldcube check cohort.toml
      foldcube run cohort.toml
    """
