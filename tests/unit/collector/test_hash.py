"""bpf/hash.h, compiled for this machine. Its callers take equal hashes for equal things."""

import ctypes
import random
import subprocess

import pytest

from tests.support.running import ROOT

WRAPPER = """
#include <sys/cdefs.h>
typedef unsigned long long u64;
#include "hash.h"
u64 exported_mix(u64 hash, u64 value) { return mix(hash, value); }
"""
SLABS = 0xFFFF888100000000


def addresses(generator, size):
    return [SLABS + size * index for index in generator.sample(range(1024), 400)]


def times(generator):
    return generator.sample(range(10**12, 10**12 + 10**6), 400)


def thread_ids(generator):
    return [4000 << 32 | tid for tid in generator.sample(range(4000, 32768), 400)]


@pytest.fixture(scope="module")
def mix(tmp_path_factory):
    library = tmp_path_factory.mktemp("hash") / "hash.so"
    command = ["gcc", "-shared", "-fPIC", "-I", ROOT / "bpf", "-xc", "-", "-o", library]
    subprocess.run(command, input=WRAPPER, text=True, check=True)
    signature = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 3)
    return signature(("exported_mix", ctypes.CDLL(library)))


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(lambda g: (addresses(g, 1152), times(g)), id="a task and its start"),
        pytest.param(lambda g: (times(g), thread_ids(g)), id="a start and a thread"),
        pytest.param(lambda g: (addresses(g, 384), addresses(g, 192)), id="a mount and a dentry"),
    ],
)
def test_pairs_of_neighbouring_values_do_not_collide(mix, values):
    firsts, seconds = values(random.Random(1))
    hashes = {mix(first, second) for first in firsts for second in seconds}
    assert len(hashes) == len(firsts) * len(seconds)
