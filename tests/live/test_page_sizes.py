"""Kernels with pages of 16 or 64 KiB, as far as any kernel can stand in for them."""

import mmap
import os
import re
from pathlib import Path

import pytest

from ptrace_tui.collector.bpf.features.stacks import StacksFeature
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.protocol import Recording
from tests.support.running import ROOT

pytestmark = pytest.mark.privileged


@pytest.mark.parametrize("page", [4 << 10, 16 << 10, 64 << 10])
def test_the_ring_of_stacks_is_as_large_as_its_reader_takes_it_to_be(page, tmp_path, monkeypatch):
    (ring,) = re.findall(r"^BPF_RINGBUF_OUTPUT.*", (ROOT / "bpf/stacks.h").read_text(), re.M)
    (source := tmp_path / "ring.c").write_text(ring + "\n")
    monkeypatch.setattr(mmap, "PAGESIZE", page)
    feature = StacksFeature(None, Recording(stacks=True, ring_bytes=256 << 10), None)
    module = Programs(str(source), feature.settings())
    descriptor = module.map("snapshots").descriptor
    facts = Path(f"/proc/self/fdinfo/{descriptor}").read_text()
    os.close(descriptor)
    assert int(re.search(r"max_entries:\s+(\d+)", facts)[1]) == 1 << 20
