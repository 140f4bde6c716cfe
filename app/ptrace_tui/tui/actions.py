"""Every action, once. The keys, the footer, the help and the command palette come from here."""

from typing import NamedTuple

from ptrace_tui.tui.tabs import TABS


class Action(NamedTuple):
    id: str  # its name under [keys] in the settings
    keys: str  # separated by spaces
    help: str


GROUPS: dict[str, list[Action]] = {
    "Move": [
        Action("up", "up k", "Up a line"),
        Action("down", "down j", "Down a line"),
        Action("page_up", "pageup ctrl+b", "Up a page"),
        Action("page_down", "pagedown ctrl+f", "Down a page"),
        Action("first", "home g", "The first row"),
        Action("last", "end G", "The last row, and follow new ones"),
        Action("left", "left", "Scroll long lines back"),
        Action("right", "right", "Scroll long lines on"),
        Action("choose", "enter", "Details of a call, or the rows behind a view's line"),
    ],
    "Find": [
        Action("pause", "space", "Pause or follow; recording goes on"),
        Action("search", "/", "Search the part in focus"),
        Action("next_match", "n", "The next match"),
        Action("previous_match", "N", "The match before"),
        Action("go_to_time", "t", "Go to a time"),
        Action("origin", "^", "Go to where this descriptor was opened"),
        Action("why", "w", "Explain this row, request or process; again, the whole run"),
    ],
    "Filter": [
        Action("filter", "f", "Edit the filter"),
        Action("back", "escape", "Back: close the details, or undo a filter"),
        Action("failures", "e", "Failures only, or not"),
        Action("hide_call", "h", "Hide this call"),
        Action("only_call", "H", "Only this call"),
        Action("only_process", "p", "Only this process"),
        Action("only_file", "F", "Only this file"),
        Action("only_function", "u", "Only rows from the chosen frame's function"),
        Action("only_line", "L", "Only rows from the chosen frame's line"),
        Action("clear_filter", "c", "Clear the filter"),
    ],
    "Tabs": [
        Action("next_pane", "]", "The tab's next view"),
        Action("previous_pane", "[", "Its view before"),
        Action("close_pane", "0", "Close the tab, for the rows alone"),
        Action("next_focus", "tab", "Focus the next part of the screen"),
        Action("previous_focus", "shift+tab", "Focus the part before"),
        Action("zoom", "z", "Give the whole screen to the part in focus"),
        Action("sort_next", ">", "Sort by the next column"),
        Action("sort_previous", "<", "Sort by the column before"),
        Action("sort_reverse", "r", "Reverse the table's order"),
        Action("mark", "v", "Start a range on the time line"),
        Action("flame", "b", "The flame graph; again, its other side: on or off CPU"),
        Action("terminal", "ctrl+t", "The workload's terminal, and back"),
        Action("toggle_terminal", "o", "Show or hide the workload's output"),
    ],
    "Show": [
        Action("slowest", "d", "Sort calls by duration, or by time again"),
        Action("wall_clock", "T", "Wall-clock or relative times"),
        Action("prefixes", "O", "Constants in full or in short"),
        Action("hex", "x", "Buffers as hex or as text"),
        Action("man", "m", "The man page of this call"),
        Action("about", "i", "About this session, with all its warnings"),
        Action("next_theme", "C", "The next theme"),
    ],
    "Code": [
        Action("outer_frame", "J", "Choose the frame below, its caller, and show its source"),
        Action("inner_frame", "K", "Choose the frame above"),
        Action("all_frames", "a", "Every frame, or without an interpreter's own"),
        Action("edit", "E", "Open the chosen frame in $EDITOR"),
    ],
    "Session": [
        Action("copy", "y", "Copy"),
        Action("save", "s", "Save the session, or the filtered rows"),
        Action("catch", "!", "Under --keep, save a catch now"),
        Action("probes", "P", "Add or remove probes"),
        Action("record_more", "W", "Switch on --sched and --sample"),
        Action("detach", "D", "Stop tracing, and keep the screen"),
        Action("commands", "ctrl+p :", "The command palette"),
        Action("help", "? f1", "Help"),
        Action("quit", "q ctrl+c", "Quit"),
    ],
}
TAB_ACTIONS = [Action(f"tab_{n}", str(n), tab) for n, tab in enumerate(TABS, 1)]
VIEW_ACTIONS = [
    Action(f"view_{kind.id}", "", f"{tab}, {kind.title}: {kind.help}")
    for tab, kinds in TABS.items()
    for kind in kinds
]
ACTIONS = {a.id: a for group in (*GROUPS.values(), TAB_ACTIONS, VIEW_ACTIONS) for a in group}

# Names in the settings of release 0.1.0, which had a key for each of its first nine panes.
_NUMBERED = "calls tree files errors timeline waits findings lookups requests"
FORMER_NAMES = {f"pane_{n}": f"view_{view}" for n, view in enumerate(_NUMBERED.split(), 1)}
