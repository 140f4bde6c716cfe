"""The entry point."""

import signal
import sys
import threading

from ptrace_tui.cli.advice import with_sudo_command
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.streams import checked_printing, drop_unwritten, hold_closed_streams
from ptrace_tui.errors import UsageError, UserError
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.startup import start_lean


def _shortages_of_threads() -> list[str]:
    """From now on, gathers what other threads die for want of."""
    found: list[str] = []

    def on_death(death: threading.ExceptHookArgs) -> None:
        if death.exc_value and (shortage := shortage_behind(death.exc_value)):
            found.append(shortage)
        else:
            threading.__excepthook__(death)

    threading.excepthook = on_death
    return found


def _as_strace(arguments: list[str]) -> int:
    from ptrace_tui.cli.jobs.dispatch import run
    from ptrace_tui.cli.options.strace import strace_settings

    if not isinstance(settings := strace_settings(arguments), str):
        return run(settings)
    with checked_printing():
        print(settings)
    return 0


def main(argv: list[str] | None = None) -> int:
    hold_closed_streams()
    start_lean()
    shortages = _shortages_of_threads()
    arguments = sys.argv[1:] if argv is None else argv
    failure = UserError.status
    try:
        if arguments[:1] == ["--strace"]:
            status = _as_strace(arguments[1:])
        else:
            with checked_printing():
                options = parse_arguments(arguments)
            if options.diff:
                failure = UsageError.status  # there, 1 says that the runs differ
            from ptrace_tui.cli.jobs.dispatch import run
            from ptrace_tui.cli.options.reading import settings_of

            status = run(settings_of(options))
        if shortages:
            raise UserError(shortages[0])
        return status
    except UserError as error:
        warn(with_sudo_command(str(error), arguments))
        return max(error.status, failure)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if not (shortage := shortage_behind(error)):
            raise
        warn(shortage)
        return failure
    finally:
        drop_unwritten()
