"""Reading a TOML file that a person wrote, and saying what is wrong with a line of it."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

_MOST_BYTES = 1 << 20
_SHOWN = 60  # characters of a line
_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_CURLY = re.compile("[“”„‟‘’‚‛«»″]")
_SETTING = re.compile(r"""\s*([\w."'-]+)\s*([=:])\s*(.*?)\s*""")


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ValueError(f"{key.lower()} is there twice, in other letter case; keep one")
        lowered[key.lower()] = _lowered(value) if isinstance(value, dict) else value
    return lowered


def _advice_on_value(name: str, value: str) -> str:
    if value.lower() in ("true", "false"):
        return f"write {value.lower()} in lower case"
    if not value:
        return f'it has no value; write one, like {name} = "…", or remove the line'
    if value[0] == "[":
        return 'each item of a list needs quotes and a comma, like ["q", "ctrl+q"]'
    if value[0] not in "\"'":
        return f'the value needs quotes; write {name} = "{value.split(" #")[0].strip()}"'
    if "\\" in value:
        return "a backslash needs single quotes round it"
    if value.count(value[0]) % 2:
        return f"the value's {value[0]} is never closed; close it"
    return 'something follows the value; put several in a list, like ["q", "ctrl+q"]'


def _advice(line: str, complaint: str) -> str:
    """The likeliest cause of a line's refusal, and its remedy."""
    if "overwrite" in complaint or "twice" in complaint:
        return "it is there twice; keep one"
    unseen = [c for c in line if c != "\t" and not c.isprintable()]
    if unseen:
        name = unicodedata.name(unseen[0], "control character").lower()
        return f"it has a {name} (U+{ord(unseen[0]):04X}); type the line again with plain spaces"
    if _CURLY.search(line):
        return 'it has curly quotes; type plain ones: "'
    if line.lstrip().startswith("["):
        return "a table's name stands alone between two brackets, like [keys]"
    if not (setting := _SETTING.fullmatch(line)):
        return 'it is no setting; write name = "value", or put # before a title or a remark'
    name, sign, value = setting.groups()
    return f"write = after {name}, not a colon" if sign == ":" else _advice_on_value(name, value)


def _explained(text: str, error: tomllib.TOMLDecodeError) -> str:
    lines, place = text.rstrip().split("\n"), _PLACE.search(str(error))
    number = min(int(place[1]), len(lines)) if place and place[1] else len(lines)
    line = lines[number - 1]
    return f"line {number}: {_advice(line[:1000], str(error))} (in {line.strip()[:_SHOWN]})"


def read_toml(path: Path) -> dict[str, Any]:
    """With its keys in lower case. Raises ValueError, naming the fault."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise ValueError("it is over 1 MiB, which no settings are")
        return _lowered(tomllib.loads(text))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_explained(text, error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except OSError as error:
        raise ValueError(error.strerror) from None
