"""Has bcc compile one source, as a process of its own: a JSON request in, the result out.

The distribution's Python runs this file, so it imports nothing of ours and suits Python 3.6.
"""

import ctypes
import importlib.util
import json
import os
import sys
from typing import Any

_MAP_FACTS = "fd", "type", "key_size", "leaf_size", "max_entries", "flags"


def _import_bcc(package: str) -> Any:
    """That one package, whatever else of its name is installed."""
    spec = importlib.util.spec_from_file_location("bcc", os.path.join(package, "__init__.py"))
    assert spec and spec.loader
    module = sys.modules["bcc"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _compile(package: str, source: str, flags: Any) -> Any:
    bcc = _import_bcc(package)
    bpf = bcc.BPF(text=source.encode(), cflags=flags)
    lib, module = bcc.lib, ctypes.c_void_p(bpf.module)
    lib.bpf_table_name.restype = ctypes.c_char_p
    maps = {}
    for number in map(ctypes.c_size_t, range(lib.bpf_num_tables(module))):
        getters = (lib[f"bpf_table_{fact}_id"] for fact in _MAP_FACTS)
        maps[lib.bpf_table_name(module, number).decode()] = [get(module, number) for get in getters]
    names = (lib.bpf_function_name(module, n) for n in range(lib.bpf_num_functions(module)))
    return {"maps": maps, "programs": {name.decode(): bpf.dump_func(name).hex() for name in names}}


def _main() -> None:
    with open(os.dup(1), "w") as result:
        os.dup2(2, 1)  # bcc prints on both
        try:
            json.dump(_compile(**json.load(sys.stdin)), result)
        except Exception as error:  # bcc raises no narrower kind
            sys.exit(str(error))


if __name__ == "__main__":
    _main()
