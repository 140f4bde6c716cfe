"""Which frames fold away, which are the user's own, and how a deep stack is shortened."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.outline import Elision
from ptrace_tui.store.stacks import Stack
from tests.support.stack_builder import PYTHON, in_python, libc, native, script

STANDARD, INSTALLED = "/usr/lib/python3.11", "/opt/venv/lib/python3.11/site-packages"
HANDLE = script("handle", "/srv/views.py:12")
KERNEL = StackFrame(b"vfs_write", b"[kernel]", b"", 0, 0, False)


def shown(frames):
    return [frame.name for frame in Stack(1, frames, "").shown(False)]


def test_only_the_runtimes_own_frames_fold():
    extension = native("compress", f"{STANDARD}/lib-dynload/zlib.so")
    frames = [KERNEL, *in_python(extension, HANDLE)]
    assert shown(frames) == ["vfs_write", "write", "compress", "handle", "__libc_start_main"]
    stack = Stack(1, frames, "")
    assert stack.shown(True) == frames
    assert [frame["symbol"] for frame in stack.json() if not frame["folded"]] == shown(frames)


def test_nothing_folds_without_interpreted_frames():
    assert len(shown(in_python())) == len(in_python())


def test_the_program_that_starts_a_shared_runtime_folds_with_it():
    library = "/opt/lib/libpython3.13t.so.1.0"
    frames = [script("f", "a.py:1", library), native("run", library), native("main", PYTHON)]
    assert shown(frames) == ["f"]


def test_a_program_that_embeds_the_runtime_keeps_its_own_frames():
    frames = [
        native("game_save"),
        native("cfunction_call"),
        native("_PyObject_MakeTpCall"),
        script("on_quit", "mod.py:3", "/srv/shop"),
        native("helper", place="../Objects/call.c:9"),
        native("PyRun_SimpleStringFlags"),
        native("run_scripts", place="/srv/game/modules/scripts.c:7"),
        native("spawn", place="./objects/spawn.c:7"),
        native("main"),
    ]
    assert shown(frames) == ["game_save", "on_quit", "run_scripts", "spawn", "main"]


def test_in_a_program_with_lines_what_the_runtime_calls_without_one_folds():
    frames = [
        native("sqlite3_step"),
        native("game_save", place="game.c:3"),
        native("map_next"),
        native("list_extend"),
        script("on_quit", "mod.py:3", "/srv/shop"),
        native("PyRun_SimpleStringFlags"),
        native("main", place="game.c:9"),
        native("_start"),
    ]
    assert shown(frames) == ["sqlite3_step", "game_save", "on_quit", "main", "_start"]


def node(symbol, place):
    return script(symbol, place, "/usr/bin/node", "javascript")


def java(symbol):
    return script(symbol, ":0", "/jdk/lib/server/libjvm.so", "java")


def go(symbol, place):
    return native(symbol, place=place, language="go")


OWN = {
    "python": in_python(
        native("SSL_write", "/opt/conda/lib/libssl.so.3"),
        script("send", f"{STANDARD}/ssl.py:1"),
        script("get", f"{INSTALLED}/requests/api.py:1"),
        script("load", "/usr/lib/python3/dist-packages/yaml/__init__.py:1"),
        script("_find", "<frozen importlib._bootstrap>:1"),
        script("__init__", "<string>:3"),
        script("mine", "/srv/views.py:12"),
        script("<module>", "/srv/main.py:1"),
    ),
    "python -c": in_python(script("run", f"{STANDARD}/os.py:1"), script("mine", "<string>:1")),
    "an extension with lines": in_python(native("mine", "/srv/fast.so", "fast.c:3"), HANDLE),
    "an installed application": in_python(
        script("get", f"{INSTALLED}/requests/api.py:1"),
        script("mine", f"{INSTALLED}/shop/views.py:1"),
        script("invoke", f"{INSTALLED}/click/core.py:1"),
        script("main", f"{INSTALLED}/shop/cli.py:1"),
        script("<module>", "/opt/venv/bin/shop:8"),
    ),
    "an installed application under a server": in_python(
        script("get", f"{INSTALLED}/requests/api.py:1"),
        script("mine", f"{INSTALLED}/shop/views.py:1"),
        script("wsgi_app", f"{INSTALLED}/flask/app.py:1"),
        script("run", f"{INSTALLED}/gunicorn/app.py:1"),
        script("<module>", "/opt/venv/bin/gunicorn:8"),
    ),
    "a script in a bin of the user's": in_python(
        script("get", f"{INSTALLED}/requests/api.py:1"), script("mine", "/home/me/bin/fetch:8")
    ),
    "nothing but the standard library": in_python(
        native("SSL_write", "/usr/lib/libssl.so.3"),
        script("mine", f"{STANDARD}/http/server.py:1"),
        script("_run_code", "<frozen runpy>:1"),
    ),
    "node": [
        native("uv_fs_write", "/usr/bin/node"),
        node("writeSync", "node:fs:9"),
        node("log", "/srv/node_modules/@acme/log/index.js:1"),
        node("mine", "/srv/app.js:4"),
    ],
    "an installed node application": [
        node("log", "/usr/lib/node_modules/shop/node_modules/pino/pino.js:1"),
        node("mine", "/usr/lib/node_modules/shop/cli.js:4"),
    ],
    "java": [
        native("Java_java_io_FileOutputStream_writeBytes", "/jdk/lib/libjava.so"),
        java("void java.io.FileOutputStream.write(byte[])"),
        java("sun.nio.cs.StreamEncoder.flush"),
        java("org.apache.log4j.Logger.info"),
        java("Interpreter"),
        java("java.lang.String shop.Cart.mine(java.lang.String)"),
    ],
    "go": [
        go("internal/runtime/syscall.Syscall6", "/go/src/internal/runtime/syscall/asm.s:1"),
        go("os.(*File).Write", "os/file.go:1"),
        go("net/http.(*conn).serve.func1", "net/http/server.go:1"),
        go("slices.Sort[go.shape.[]a/b.T]", "slices/sort.go:1"),
        go("go.uber.org/zap.Info", "/root/go/pkg/mod/go.uber.org/zap@v1.27.0/logger.go:1"),
        go("example.com/x.F", "/srv/vendor/example.com/x/x.go:1"),
        go("image.example/shop.mine", "/srv/shop.go:1"),
        go("main.main", "/srv/main.go:1"),
    ],
    "c": [
        KERNEL,
        libc("write"),
        native("gzwrite", "/usr/lib/x86_64-linux-gnu/libz.so.1"),
        native("mine", place="shop.c:3"),
    ],
    "c, linked statically": [native("write"), native("_IO_flush"), native("mine", place="a.c:3")],
    "c++": [
        libc("nanosleep"),
        native("sleep_for", place="/usr/include/c++/12/bits/this_thread_sleep.h:9", inlined=True),
        native("mine", place="shop.cc:3", inlined=True),
        native("std::thread::_State_impl<T>::_M_run()", place="/usr/include/c++/12/thread:1"),
    ],
    "rust": [
        native("<std::fs::File as std::io::Write>::write"),
        native("log::info", place="/home/me/.cargo/registry/src/index/log-0.4.1/src/lib.rs:1"),
        native("shop::mine", place="src/main.rs:3"),
    ],
    "a stripped program's library": [libc("poll"), native("mine", "/lib/libcurl.so.4"), native("")],
}


@pytest.mark.parametrize("case", OWN)
def test_the_users_innermost_frame(case):
    stack = Stack(1, OWN[case], "")
    assert "mine" in stack.own_frame.name
    assert stack.own_frames() == [stack.own_frame]


def test_a_method_is_not_said_to_be_in_its_runtimes_file():
    assert java("Shop.main").text == "Shop.main (java)"


def test_a_method_with_no_name_stays_in_sight():
    in_jvm = [native(name, "/jdk/lib/server/libjvm.so") for name in ("JVM_Sleep", "Interpreter")]
    assert shown([*in_jvm, java("Shop.main")]) == ["Interpreter", "Shop.main"]


def test_a_recursion_is_one_line():
    walk, visit = script("walk", "a.py:3"), script("visit", "a.py:7")
    stack = Stack(1, in_python(HANDLE, *[walk, visit] * 1000, walk), "")
    assert stack.lines(False)[1:6] == [
        "handle (/srv/views.py:12)",
        "walk (a.py:3)",
        "visit (a.py:7)",
        "[the 2 above repeat 999 more times]",
        "walk (a.py:3)",
    ]
    assert len(stack.lines(True)) == len(stack.frames)


@given(st.lists(st.tuples(st.lists(st.integers(1, 99), max_size=40), st.integers(1, 9))))
def test_an_outline_is_short_and_accounts_for_every_frame(runs):
    frames = [script("f", f"a.py:{line}") for lines, times in runs for line in lines * times]
    outline, at = Stack(1, frames, "").outline(False), 0
    for place, line in enumerate(outline):
        if not isinstance(line, Elision):
            assert line == frames[at]
        elif line.cycle:
            cycle = list(outline[place - line.cycle : place])
            assert frames[at : at + line.frames] == cycle * (line.frames // line.cycle)
        at += line.frames if isinstance(line, Elision) else 1
    assert at == len(frames) and len(outline) < 220
