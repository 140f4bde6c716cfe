"""Running the product as `nobody`, with no bcc and no sudo."""

import subprocess
from pathlib import Path

import numpy

from tests.support.running import ENVIRONMENT, ROOT

# In a mount namespace of its own: the code and its libraries where anyone can read them, and
# nothing where bcc was. The system's Python runs it, as ours may live in root's home.
AS_NOBODY = """
set -e
mount -t tmpfs none /mnt
mkdir -p /mnt/source /mnt/libraries /mnt/bin /mnt/home/sample-directory
mount --bind "$1" /mnt/source
mount --bind "$2" /mnt/libraries
mount -t tmpfs none /usr/lib/python3/dist-packages
/usr/bin/python3 -m venv --without-pip /mnt/venv
printf '%s\\n' /mnt/source/app /mnt/libraries >"$(echo /mnt/venv/lib/*/site-packages)/paths.pth"
ln -s /bin/ls /bin/sh /bin/grep /mnt/bin
chown nobody /mnt/home
cd /mnt/home
shift 2
exec setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/mnt/home PATH=/mnt/bin \\
    /mnt/venv/bin/python -m ptrace_tui "$@"
"""


def as_nobody(*args):
    libraries = Path(numpy.__file__).parent.parent
    return list(map(str, ["unshare", "-m", "sh", "-c", AS_NOBODY, "-", ROOT, libraries, *args]))


def run_as_nobody(*args):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(as_nobody(*args), env=ENVIRONMENT, **options)
