"""Makes screenshots/ from live traces and the demo. scripts/screenshots runs this in namespaces."""

import asyncio
import sys
from pathlib import Path

from ptrace_tui.cli.jobs.source import open_source
from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.options.reading import settings_of
from ptrace_tui.resources import DEMO_SESSION
from ptrace_tui.store.opening import open_session
from tests.ui.driver import open_screen
from tests.ui.images import save_png


async def photograph(source, directory):
    async with open_screen(source, (180, 50)) as ui:

        async def shot(name, size=None):
            if size:
                await ui.pilot.resize_terminal(*size)
            await ui.settle()
            await asyncio.sleep(1)  # a live pane keeps its own pace
            await ui.settle()
            save_png(ui, directory / f"{name}.png")

        await ui.until("waiting for customers")
        await ui.until(lambda: source.session.blocked)
        await ui.type("/", *"404 Not Found", "enter")
        await ui.press("N", *["k"] * 8, *["j"] * 8)
        ui.events.highlight = ""
        await ui.press("o", "3", "x")
        await shot("processes", (150, 40))
        await ui.press("0", "enter", "4", "e")
        await ui.type("f", *"and errno == EACCESS", "enter")
        await shot("filter", (120, 32))
        await ui.press("escape", "c", "C", "C", "6", "]", *["right"] * 8, "v", *["right"] * 10)
        await shot("timeline-light")


async def photograph_demo(directory):
    async with open_screen(open_session(str(DEMO_SESSION)), (170, 50), at_home=True) as ui:
        await ui.press("down", "down")
        await ui.until("best ^=")
        save_png(ui, directory / "overview.png")
    async with open_screen(open_session(str(DEMO_SESSION)), (80, 24), at_home=True) as ui:
        save_png(ui, directory / "small.png")


async def photograph_why(source, directory):
    async with open_screen(source, (140, 31)) as ui:
        await ui.until(lambda: ui.model.finished)
        await ui.press("o", "w", "enter")
        ui.workspace.open_details(True)
        await ui.until("▸ 62")
        save_png(ui, directory / "why.png")
        await ui.pilot.resize_terminal(140, 36)
        await ui.press("c", "b")
        save_png(ui, directory / "flame.png")


async def photograph_source(source, directory):
    async with open_screen(source, (170, 44)) as ui:
        await ui.until("waiting for customers")
        await ui.type("f", *"stack.function == do_GET and failed and file ~ *.png", "enter")
        await ui.press("o", "0", "G")
        await ui.until("▸ 28")
        await ui.pane("stacks")
        await ui.until("do_GET")
        await ui.press("tab")
        await ui.until("▸ 28")
        save_png(ui, directory / "source.png")


def main(directory):
    asyncio.run(photograph_demo(directory))
    scenes = {
        photograph: "python3 shop.py",
        photograph_why: "--sched --sample ./delays pipes",
        photograph_source: "-k -e openat python3 shop.py",
    }
    for scene, words in scenes.items():
        with open_source(settings_of(parse_arguments(words.split())), terminal=True) as source:
            source.begin()
            try:
                asyncio.run(scene(source, directory))
            finally:
                source.trace.workload.send_signal(9)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
