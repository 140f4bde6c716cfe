"""Computes along few paths, and prints each call that it can make: caller, line and callee."""

import json
import sys
import time


def first(count):
    return second(count) if count % 2 else sum(third(count))


def second(count):
    return max([count], key=fourth)


def third(count):
    yield fourth(count)
    yield Fifth().count


def fourth(count):
    return count


class Fifth:
    def __init__(self):
        self.count = fourth(1)


def main(until):
    while time.process_time() < until:
        for count in range(1000):
            first(count)


def note_call(frame, event, _):
    if event == "call":
        calls.add((frame.f_back.f_code.co_name, frame.f_back.f_lineno, frame.f_code.co_name))


calls = set()
main(time.process_time() + float(sys.argv[1]))
sys.setprofile(note_call)
main(time.process_time() + 0.01)
sys.setprofile(None)
print(json.dumps(sorted(calls)))
