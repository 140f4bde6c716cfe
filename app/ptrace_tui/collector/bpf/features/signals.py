"""Rows for signals."""

from ptrace_tui.collector.bpf.feature import Feature


class SignalsFeature(Feature):
    HEADERS = ("signals.h",)
    TRACEPOINTS = "signal_generate", "signal_deliver"


FEATURE = SignalsFeature
