"""The command line. Each command imports what is slow only when it runs."""

import atexit
import gc
import os
import resource
import signal
import sys
import warnings
from typing import Any

import click

from .compare import compare
from .console import describe, handling, say, write
from .export import export
from .fit import fit
from .predict import predict
from .reproduce import reproduce
from .show import show

_INTERRUPTED = 130
#: The garbage collector runs after so many.
_NEW_OBJECTS = 50_000


class _Commands(click.Group):
    """A group that reports each warning and error in one line."""

    def main(self, *args: Any, **options: Any) -> Any:
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            # Arrow's own allocator would reserve a gigabyte of the address space as it loads.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        # Libraries make many objects that live to the end. Scanning them takes a tenth of a second.
        gc.set_threshold(_NEW_OBJECTS)
        atexit.register(gc.freeze)
        try:
            with warnings.catch_warnings(), handling(signal.default_int_handler, signal.SIGTERM):
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                options["standalone_mode"] = False
                sys.exit(super().main(*args, **options))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except (click.Abort, KeyboardInterrupt):
            say("Interrupted.")
            sys.exit(_INTERRUPTED)
        except click.ClickException as error:
            say(f"Error: {error.format_message()}")
            sys.exit(error.exit_code)
        except (ValueError, TypeError, OSError, MemoryError, ImportError, RuntimeError) as error:
            say(f"Error: {describe(error)}")
            sys.exit(1)


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from .._core import INSTRUCTION_SET
        from .._support.version import __version__

        write([f"plgp {__version__} (instruction set: {INSTRUCTION_SET})\n"])
        context.exit()


@click.group(
    cls=_Commands,
    commands=[fit, predict, show, export, compare, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the instruction set in use.",
)
def main() -> None:
    """Evolve small, readable programs from data.

    \b
      plgp fit houses
      plgp fit houses.csv --target price -o model.json
      plgp predict model.json new.csv > prices.csv
      plgp export model.json --to c > model.c

    Results go to standard output, and progress and notes to standard error.
    """  # noqa: D301
