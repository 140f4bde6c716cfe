import contextlib

from tests.support.builder import SessionBuilder
from tests.support.stack_builder import with_stacks
from tests.ui.driver import open_screen


def lines_of(pane):
    lines = ("".join(text for _, text in pane.line(n, 100)) for n in range(pane.count()))
    return [" ".join(line.split()) for line in lines]


async def test_groups_sort_with_their_frames_and_narrow_the_rows(tmp_path):
    async with open_screen(with_stacks().open(tmp_path / "s")) as ui:
        pane = await ui.pane("stacks")
        busiest = lines_of(pane)[:3]
        assert busiest[0] == "3 1 1.50 µs read, write load[/b]\\x1b ← main"
        assert busiest[1:] == ["load[/b]\\x1b shop.c:12 inlined", "main shop.c:40"]
        assert "no stack: it was lost" in ui.text()
        pane.sort_by(2)
        await ui.settle()
        assert lines_of(pane)[1:6] == [
            "libz.so+0x2f0 libz.so",
            "some frames could not be unwound",
            *busiest,
        ]
        await ui.press("enter")
        assert ui.filter == "stack == 2"
        assert ui.events.count() == 1


async def test_enter_on_a_frame_opens_the_editor_at_its_line(tmp_path, monkeypatch):
    source, told = tmp_path / "shop one.c", tmp_path / "told"
    monkeypatch.setenv("EDITOR", f"""sh -c 'printf "%s|" "$@" > {told}' editor""")
    async with open_screen(with_stacks(bytes(source)).open(tmp_path / "s"), (200, 36)) as ui:
        monkeypatch.setattr(ui.app, "suspend", contextlib.nullcontext)  # a test has no terminal
        await ui.pane("stacks")
        await ui.press("down", "down", "enter")
        assert "shop one.c is not on this machine" in ui.text()
        source.touch()
        await ui.press("enter")
        assert told.read_text() == f"+40|{source}|"
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await ui.press("enter")
        assert "cannot run no-such-editor" in ui.text()


async def test_without_k_it_says_how_to_get_stacks(tmp_path):
    builder = SessionBuilder()
    builder.call("read")
    async with open_screen(builder.open(tmp_path / "s")) as ui:
        await ui.pane("stacks")
        assert "Trace with -k" in ui.text()
