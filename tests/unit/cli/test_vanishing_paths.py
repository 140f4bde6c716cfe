"""Names that cannot be made whole: the working directory has gone, or a link goes or loops."""

import os
import sys

import pytest

from ptrace_tui.cli.advice import sudo_command
from ptrace_tui.cli.main import main
from ptrace_tui.errors import UsageError
from ptrace_tui.tui.editor import editor_command
from ptrace_tui.tui.settings import load_history, remember_theme, save_history, settings_path
from tests.support.builder import SessionBuilder
from tests.support.running import count_calls, load_session


@pytest.fixture
def saved(tmp_path):
    builder = SessionBuilder()
    builder.call("fsync", 3, file=builder.name(os.fsencode(tmp_path / "link")))
    builder.call("getppid")
    return str(builder.save(tmp_path / "saved.ptui"))


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    """The working directory is removed. `..` still leads to `tmp_path`."""
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()


@pytest.fixture
def fleeting_link(tmp_path, monkeypatch):
    """A link that someone removes just before its text is read."""
    (link := tmp_path / "link").symlink_to("elsewhere")
    readlink = os.readlink

    def late(path, **where):
        if os.fspath(path) == str(link):
            link.unlink()
        return readlink(path, **where)

    monkeypatch.setattr(os, "readlink", late)
    return str(link)


@pytest.mark.usefixtures("nowhere")
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-o rows", "cannot write rows"),
        ("-w copy", "cannot write copy"),
        ("-w ../new -o ../new", "would overwrite the session of -w"),
        ("-P notes", "-P notes: the working directory has been removed; give the whole path"),
    ],
)
def test_a_name_that_needs_a_removed_directory_is_refused(saved, capfd, line, said):
    assert main(["-i", saved, *line.split()]) == 2
    assert said in capfd.readouterr().err


@pytest.mark.usefixtures("nowhere")
def test_other_names_work_from_a_removed_directory(saved, tmp_path):
    line = ["-i", "../saved.ptui", "-w", "../copy", "-o", "../rows", "-P", str(tmp_path / "link")]
    assert main(line) == 0
    assert "fsync(" in (tmp_path / "rows").read_text()
    copy = load_session(tmp_path / "copy")
    assert (count_calls(copy, "fsync"), count_calls(copy, "getppid")) == (1, 0)


@pytest.mark.usefixtures("nowhere")
def test_a_probes_file_from_a_removed_directory(capfd):
    assert main(["--probe-list", "../server:*"]) == 2
    assert capfd.readouterr().err.endswith("; give its whole path\n")


@pytest.mark.usefixtures("nowhere")
def test_a_source_file_from_a_removed_directory():
    with pytest.raises(UsageError, match="the working directory has been removed"):
        editor_command(b"main.c", 7)


@pytest.mark.usefixtures("nowhere")
def test_the_sudo_command_from_a_removed_directory(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["../bin/ptrace-tui"])
    assert sudo_command(["ls"]).endswith(" -m ptrace_tui ls")


def test_saving_through_a_link_as_it_goes(saved, fleeting_link):
    assert main(["-i", saved, "-w", fleeting_link]) == 0
    assert count_calls(load_session(fleeting_link), "getppid") == 1


def test_tracing_a_path_as_its_link_goes(fleeting_link, capfd):
    opener = f"import os; os.access({fleeting_link!r}, os.R_OK)"
    line = ["--engine", "ptrace", "-o", "-", "-P", fleeting_link, sys.executable, "-c", opener]
    assert main(line) == 0
    assert fleeting_link in capfd.readouterr().out


def test_settings_behind_a_loop_of_links_are_not_saved(tmp_path, monkeypatch):
    (loop := tmp_path / "loop").symlink_to("loop")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(loop))
    monkeypatch.setenv("XDG_STATE_HOME", str(loop))
    assert settings_path().is_relative_to(loop)
    with pytest.raises(OSError, match="Too many levels of symbolic links"):
        remember_theme("nord")
    save_history(["failed"])
    assert load_history() == []
