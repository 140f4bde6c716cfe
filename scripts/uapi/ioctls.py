"""Finding every request of ioctl in the kernel's headers."""

import contextlib
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path

from compiling import Refused, compiler, evaluated, preprocessed

from ptrace_tui.syscalls.abi import Abi

INCLUDES = Path(str(files("ziglang")), "lib", "libc", "include")
ARCHITECTURES = {Abi.X86_64: "x86", Abi.I386: "x86", Abi.AARCH64: "aarch64", Abi.ARM: "arm"}
ENCODES = re.compile(r"IO(C|R|W|WR)?(_BAD)?\s*\(|DRM_IO")
# Requests from before numbers had a size and a direction are known by their header and their value.
UNENCODED = {
    "asm-generic/ioctls.h": r"0x54..",
    "asm/ioctls.h": r"0x54..",
    "asm-generic/sockios.h": r"0x89..",
    "linux/sockios.h": r"0x89..",
    "linux/wireless.h": r"0x8B..",
    "linux/kd.h": r"0x4B..",
    "linux/vt.h": r"0x56..",
    "linux/cdrom.h": r"0x53..",
    "linux/hdreg.h": r"0x03..",
    "linux/fb.h": r"0x46..",
    "linux/loop.h": r"0x4C..",
    "linux/lp.h": r"0x06..",
    "linux/i2c-dev.h": r"0x07..",
    "scsi/sg.h": r"0x22..",  # libc's, as the kernel does not export it
    "scsi/scsi.h": r"0x53..",
    "scsi/scsi_ioctl.h": r"0x53..",
}
# Bounds of ranges, what only other architectures have, and binder's inner commands.
NO_REQUESTS = re.compile(
    r"SIOCIW(FIRST|LAST)\w*|\w+_IOC(TL)?_(BASE|MASK)|KVM_(S390|PPC)_\w+|__\w+|B[CR]_\w+"
)
# What some headers need and do not include.
BEFORE = {
    "linux/sockios.h": "sys/time.h",
    "linux/if_pppox.h": "linux/if.h",
    "linux/gsmmux.h": "linux/if.h",
    "linux/ppdev.h": "linux/parport.h sys/time.h",
    "linux/ppp-ioctl.h": "linux/filter.h",
    "linux/raid/md_u.h": "linux/major.h",
    "linux/sonet.h": "linux/atmioc.h",
    "linux/ivtvfb.h": "linux/videodev2.h",
    "linux/omapfb.h": "linux/fb.h",
    "linux/fs.h": "linux/fiemap.h linux/blkpg.h linux/blktrace_api.h",
    "linux/if_tun.h": "linux/filter.h linux/if.h",
    "linux/auto_dev-ioctl.h": "string.h",
    "linux/sctp.h": "sys/time.h",
    "asm-generic/ioctls.h": "asm/termbits.h linux/serial.h",
    "asm/ioctls.h": "asm/termbits.h linux/serial.h",
}
# A 32-bit time_t, as glibc has by default, gives some requests a second number.
TIME32 = {Abi.I386: "x86-linux-gnu", Abi.ARM: "arm-linux-gnueabi"}
ANY_LENGTH = "len"  # in a name: the size in the number is the caller's choice
_EVENTS = "0 EV_KEY EV_REL EV_ABS EV_MSC EV_SW EV_LED EV_SND EV_REP EV_FF EV_PWR EV_FF_STATUS"
INSTANCES = {
    "EVIOCGBIT": [f"{event}, {ANY_LENGTH}" for event in _EVENTS.split()],
    "EVIOCGABS": list(map(str, range(0x40))),
    "EVIOCSABS": list(map(str, range(0x40))),
    "SPI_IOC_MESSAGE": list(map(str, range(1, 9))),
}
_ENUMERATED = re.compile(r"^\s*(\w+)\s*=\s*\w*IO\w*\s*\(", re.MULTILINE)
_LINE = re.compile(r'^# \d+ "(.*?)"|^#define (\w+)(?:\((.*?)\))? (.*)', re.MULTILINE)


def headers_of(abi: Abi) -> list[str]:
    found = set(UNENCODED)
    for directory in (INCLUDES / "any-linux-any", INCLUDES / f"{ARCHITECTURES[abi]}-linux-any"):
        for path in directory.rglob("*.h"):
            if ENCODES.search(path.read_text(errors="replace")):
                found.add(str(path.relative_to(directory)))
    return sorted(found - {"asm-generic/ioctl.h", "linux/ioctl.h"})


def macros_in(header: str, text: str) -> Iterator[tuple[str, str]]:
    """Each as it is written in a program, with its body. A mere second name is left out."""
    file = ""
    for marker, name, parameters, body in _LINE.findall(text):
        file = marker or file
        if not name or not file.endswith(f"/{header}") or body.strip().isidentifier():
            continue
        sized = [ANY_LENGTH] if parameters in ("len", "size") else []
        instances = (f"{name}({given})" for given in INSTANCES.get(name, sized))
        yield from ((each, body.strip()) for each in (instances if parameters else [name]))


def requests_in(abi: Abi, header: str, headers: str) -> list[str]:
    """Macros that come down to _IOC, members of enums that are made so, and the old numbers."""
    text = preprocessed(abi, headers)
    macros = dict(macros_in(header, text))
    asked = ["#undef _IOC", "#define _IOC(...) @", *(f'"{name}" {name};' for name in macros)]
    expanded = compiler(abi, headers, asked, "-E")[0].decode()
    found = re.findall(r'^"(.*?)"[ (]*(?:\(int\) ?)?@[ )]*;$', expanded, re.MULTILINE)
    old = re.compile(UNENCODED.get(header, "(?!)"), re.IGNORECASE)
    found += [name for name, body in macros.items() if old.fullmatch(body)]
    if (source := INCLUDES / "any-linux-any" / header).exists():
        found += _ENUMERATED.findall(source.read_text(errors="replace"))
    return [name for name in found if not NO_REQUESTS.fullmatch(name)]


def requests_of(abi: Abi, header: str) -> dict[str, int]:
    headers = f"before.h {BEFORE.get(header, '')} {header}"
    try:
        names = requests_in(abi, header, headers)
        expressions = {name: name.replace(f"{ANY_LENGTH})", "0)") for name in names}
        values = evaluated(abi, headers, expressions)
    except Refused:
        print(f"{abi.label}: {header} does not compile", file=sys.stderr)
        return {}
    if missing := [name for name in expressions if name not in values]:
        print(f"{abi.label}: {header} lacks the types of", *missing, file=sys.stderr)
    if abi in TIME32:
        with contextlib.suppress(Refused):
            others = evaluated(abi, headers, expressions, "-target", TIME32[abi])
            values |= {f"{name}:time32": n for name, n in others.items() if n != values.get(name)}
    if ARCHITECTURES[abi] == "x86":
        values = {name: n for name, n in values.items() if not name.startswith("KVM_ARM_")}
    return {f"{header.removesuffix('.h')}:{name}": n & 0xFFFFFFFF for name, n in values.items()}


def all_requests(abi: Abi) -> dict[str, int]:
    """By `header:NAME`. It says on standard error what it had to leave out."""
    with ThreadPoolExecutor() as pool:
        tables = pool.map(partial(requests_of, abi), headers_of(abi))
        return {key: number for table in tables for key, number in table.items()}
