"""For -s alone: calls are counted in the kernel, by bpf/counts.h."""

from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.bpf.layouts import COUNT, COUNT_KEY
from ptrace_tui.format.records import Count


class CountsFeature(Feature):
    def wanted(self) -> bool:
        return self.recording.count_only

    def settings(self) -> dict[str, int]:
        return {"COUNT_ONLY": int(self.wanted())}

    def stop(self) -> None:
        cells = self.loaded.module.map("counts")
        counts = [
            COUNT_KEY.unpack_from(key) + COUNT.unpack_from(cells.get(key) or b"") for key in cells
        ]
        self.recorder.records([Count(*count) for count in counts])


FEATURE = CountsFeature
