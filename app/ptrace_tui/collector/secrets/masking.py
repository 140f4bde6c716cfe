"""What every row goes through on its way to the session."""

import os

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.secrets import mask_payload
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import machine_abis, numbers


def calls_named(events: Events, *names: str) -> NDArray[np.bool_]:
    found = np.zeros(len(events), bool)
    for abi in machine_abis():
        for name in names:
            found |= (events["number"] == numbers(abi)[name]) & (events["abi"] == abi.value)
    found &= events["kind"] == Kind.SYSCALL.value
    return found


def masked_command(command: list[str], recording: Recording) -> list[str]:
    if recording.keep_secrets or not recording.tls:
        return command
    from ptrace_tui.collector.secrets.credentials import mask_credentials

    return [os.fsdecode(mask_credentials(os.fsencode(word))[0]) for word in command]


class Masking:
    def __init__(self, recording: Recording) -> None:
        self._wanted = not recording.keep_secrets
        self._plain_text = None
        if self._wanted and recording.tls:
            from ptrace_tui.collector.secrets.plain_text import PlainTextMask  # slow to load

            self._plain_text = PlainTextMask()

    def __call__(self, events: Events) -> Events:
        if not self._wanted or not events.payload.total_values_length:
            return events
        execs = (events["kind"] == Kind.EXEC.value) | calls_named(events, "execve", "execveat")
        rows = np.flatnonzero(execs).tolist()
        masked = {row: mask_payload(events.payload[row].as_py()) for row in rows}
        events = events.with_payloads(masked)
        return self._plain_text.apply(events) if self._plain_text else events
