"""The benchmarks that need no other checkout, as root on an idle machine.

python -m tests.bench [NAME...]
"""

import subprocess
import sys

NAMES = (
    *("peers", "limits", "output", "screen", "large", "answers", "growth"),
    *("buffers", "probes", "stacks", "why", "unseen", "ptrace", "decoding", "snapshot"),
    *("python_frames", "requests", "tls", "logs"),
)

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.bench.{name}"], check=True)
