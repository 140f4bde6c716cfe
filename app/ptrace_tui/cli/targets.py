"""From options to whom to trace."""

from argparse import Namespace

from ptrace_tui.cli.compatibility import means_every_process
from ptrace_tui.control.request import Request


def request_of(options: Namespace) -> Request:
    return Request(
        command=options.command,
        run_as=options.user,
        processes=options.pid or [],
        tids=options.tid or [],
        everything=means_every_process(options),
        user=options.uid,
        cgroup=options.cgroup,
        cpus=options.cpu or [],
        excluded=options.filter_pids or [],
        inherit=not options.no_inherit,
    )
