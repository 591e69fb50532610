"""The `cf4cf` command. A subcommand is imported only when it is used, so that help is instant."""

import _thread
import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from cf4cf_cli import __version__
from cf4cf_cli.errors import InputError, explain, out_of_space, suggest

EXIT_OTHER, EXIT_BAD_INPUT, EXIT_FAILED_RUNS, EXIT_BUSY = 1, 2, 3, 75
INSIST_SECONDS = 3

SECTIONS = {
    "Your own data": {
        "recommend": "Advise which algorithm to use on a log or on ratings.",
        "compare": "Score lists and algorithms on the same future rows.",
        "fit": "Fit one algorithm on all the rows, and save the model.",
        "predict": "List each user's best items from a saved model.",
        "inspect": "Show how a file is read, or describe a saved model.",
    },
    "Studies": {
        "init": "Write a commented config.",
        "run": "Run every stage that is not up to date.",
        "status": "Show what is done, stale, failed or running.",
        "clean": "Clear the stored runs that no config needs.",
        "list": "Show datasets, algorithms, metrics or selectors.",
    },
    "The stages of a study, in order": {
        "fetch": "Get, verify and clean the datasets.",
        "baselevel": "Cross-validate each algorithm on each dataset.",
        "subsample": "Do the same on a sample of each dataset.",
        "metafeatures": "Describe each dataset.",
        "meta-train": "Fit the selectors on all datasets.",
        "evaluate": "Judge the selectors on held-out datasets.",
        "report": "Write one self-contained page, and its figures.",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]


class Failure(click.ClickException):
    """A message with no traceback, and an exit status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.exit_code = status  # type: ignore[misc]


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGINT, SIGTERM or SIGHUP, so that every `finally` and `with` cleans up.

    A command may catch it to say what it has so far. It is raised again after `INSIST_SECONDS`, in case a
    library swallowed it, and when the block ends, so that an interrupted command never exits 0.
    """
    reminders: list[threading.Timer] = []

    def interrupt(number: int, _: Any) -> None:
        if reminders and not reminders[-1].finished.is_set():
            return  # `timeout` and a closing terminal signal twice, which must not cut the clean-up short
        reminders.append(threading.Timer(INSIST_SECONDS, insist, [number]))
        reminders[-1].start()
        raise KeyboardInterrupt

    def insist(number: signal.Signals) -> None:
        reminders[-1].finished.set()
        _thread.interrupt_main(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        numbers = []
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    except Exception as error:
        if not reminders or isinstance(error, Failure):  # else a library raised it in the interrupt's place
            raise
    finally:
        for reminder in reminders:
            reminder.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
    if reminders:
        raise KeyboardInterrupt


_interruptions: list[bool] = []


@atexit.register  # before any library's, so that it runs after them
def _leave() -> None:
    """Exit without the clean-up that no command needs."""
    gc.freeze()  # searching the libraries for garbage takes longer than listing for one user
    if _interruptions:
        from cf4cf_cli.threads import is_work_running

        if is_work_running():  # BLAS would free its buffers under that thread, and crash
            sys.stderr.flush()
            os._exit(EXIT_OTHER)


class LazyGroup(click.Group):
    """Finds each subcommand as `command` in the module of its name, or else among the stages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        if find_spec(module := f"{__package__}.{name}"):
            return import_module(module).command
        return import_module(f"{__package__}.stage_command").STAGE_COMMANDS[name]

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"unknown command '{args[0]}'; {suggest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(12), summary) for name, summary in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        commands = [
            CompletionItem(name, help=summary)
            for section in SECTIONS.values()
            for name, summary in section.items()
            if name.startswith(incomplete)
        ]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(20_000)  # imports and the compiler make many objects, and little garbage
        try:
            with interruptible():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            _interruptions.append(True)
            raise Failure("interrupted", EXIT_OTHER) from None
        except InputError as error:
            if out_of_space(error):  # as while unpacking, which is no fault of the file's
                raise Failure(explain(error), EXIT_OTHER) from None
            raise Failure(str(error), EXIT_BAD_INPUT) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `cf4cf list | head` needs
        except OSError as error:
            raise Failure(explain(error), EXIT_OTHER) from None
        except MemoryError:
            raise Failure("ran out of memory", EXIT_OTHER) from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cf4cf")
def main() -> None:
    """Which collaborative-filtering algorithm should I use on this data?

    \b
    Examples:
      cf4cf recommend orders.csv --horizon 30d --save shop.cf4cf
      cf4cf predict shop.cf4cf --output lists.csv
      cf4cf run -c study.yaml
      eval "$(_CF4CF_COMPLETE=bash_source cf4cf)"   # tab completion

    Exit status: 0 done, 2 bad usage, config or input, 3 finished with failed runs,
    75 another run holds the study, 1 anything else, such as an interruption.
    """
