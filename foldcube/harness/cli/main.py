"""The ``foldcube`` command. A subcommand's module is imported only when it is called."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from foldcube import __version__
from foldcube.errors import InputError, RunStopped

COMMANDS = (
    "demo", "init", "check", "run", "status", "compare", "report", "export",
    "explain", "predict", "extract", "segment", "diff", "schedule",
)  # fmt: skip
RESUMING = "Finished work is kept, and the same command resumes."


class BadInput(click.ClickException):
    exit_code = 2


class Stopped(click.ClickException):
    exit_code = 3


def interrupt(number: int, _: object) -> NoReturn:
    """Treat SIGTERM as Ctrl-C, so that finished cells are stored and the cluster is closed."""
    raise KeyboardInterrupt(number)


class Commands(click.Group):
    """Finds the command NAME as ``command`` in the module of that name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"{__package__}.{cmd_name}").command

    def main(self, *args: Any, **options: Any) -> Any:
        """On Windows, click would expand a quoted image pattern into its files."""
        options["windows_expand_args"] = False
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, interrupt)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # Redirected on Windows, it is not UTF-8.
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        # Imports make objects that last. Searching them for garbage, as they come and again at
        # exit, would take a fifth of a short command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as error:
            click.echo(f"Interrupted. {RESUMING}", err=True)
            raise SystemExit(128 + (error.args or [signal.SIGINT])[0]) from None
        except RunStopped as error:
            raise Stopped(f"{error} {RESUMING}") from error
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
