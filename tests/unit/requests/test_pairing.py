"""Under any cuts, losses and attaches, a reply goes to its own request or to none."""

import itertools
import os
import random
import re

import h2.config
import h2.connection
import pytest

from tests.support.traffic import (
    MS,
    PG_READY,
    PG_SYNC,
    Traffic,
    bulk,
    http_reply,
    http_request,
    pg,
    pg_execute,
    resp,
)

SEEDS = int(os.environ.get("PTRACE_TUI_SEEDS", "60"))
_NUMBERS = re.compile(r"n(\d{3}).* → n?(\d{3})")


class Http:
    def ask(self, number, size):
        return http_request(b"/n%d" % number, bytes(size), b"POST")

    def reply(self, number, size):
        return http_reply(number, bytes(size)) if number != 304 else http_reply(304)


class Redis:
    def ask(self, number, size):
        return resp(b"GETSET", b"n%d" % number, b"v" * size)

    def reply(self, number, size):
        return bulk(b"n%d " % number + b"v" * size)


class Postgres:
    def ask(self, number, size):
        query = b"select n%d " % number + b"v" * size
        return pg_execute(query) + PG_SYNC if number % 2 else pg(b"Q", query + b"\0")

    def reply(self, number, size):
        steps = pg(b"1") + pg(b"2") if number % 2 else pg(b"T")
        return steps + pg(b"D", bytes(size)) + pg(b"C", b"n%d\0" % number) + PG_READY


class Http2:
    def __init__(self):
        self.client = h2.connection.H2Connection()
        self.server = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self.client.initiate_connection()
        self.server.initiate_connection()

    def ask(self, number, size):
        own = [(":method", "GET"), (":scheme", "http"), (":path", f"/n{number % 7 + 300}")]
        headers = [*own, (":authority", "a"), ("x-pad", "v" * (size // 9))]
        self.client.send_headers(2 * number + 1, headers, end_stream=True)
        self.server.receive_data(data := self.client.data_to_send())
        return data

    def reply(self, number, size):
        self.server.send_headers(2 * number + 1, [(":status", str(number % 7 + 300))])
        self.server.send_data(2 * number + 1, b"v" * (size // 3), end_stream=True)
        self.client.receive_data(data := self.server.data_to_send())
        return data


def in_calls(chance, messages):
    """One for each, one for all, or broken anywhere."""
    way, data = chance.randrange(3), b"".join(messages)
    if not way:
        return messages
    cuts = sorted({0, *(chance.randrange(len(data)) for _ in range(3 * (way - 1))), len(data)})
    return [data[start:stop] for start, stop in itertools.pairwise(cuts)]


def converse(made, protocol, chance, *, troubled):
    """Batches of requests, some of which are sent before all earlier ones have their replies."""
    link, speaker = made.link(client=chance.random() < 0.5, seen_to_open=not troubled), protocol()
    deepest, overlaps = chance.choice([1, 1, 5]), chance.random() < 0.4
    numbers, waiting = list(range(205, 265)), []
    while numbers or waiting:
        count = chance.randint(1, deepest)
        batch, numbers = numbers[:count], numbers[count:]
        sizes = (chance.choice([0, 1, 30, 700]) for _ in range(999))
        if batch:
            link.ask(*in_calls(chance, [speaker.ask(n, next(sizes)) for n in batch]))
        waiting += batch
        count = chance.randint(1, len(waiting)) if overlaps else len(waiting)
        link.reply(*in_calls(chance, [speaker.reply(n, next(sizes)) for n in waiting[:count]]))
        del waiting[:count]
        if not waiting and chance.random() < 0.2:
            made.idle(30 * MS)


def trouble(made, chance):
    """Attaches late, and loses a stretch of rows."""
    del made.events[: chance.randrange(20)]
    if chance.random() < 0.5:
        at = chance.randrange(len(made.events) - 12)
        lost, later = made.events[at : at + chance.randint(1, 9)], made.events[at + 10 :]
        del made.events[at + 10 :], made.events[at : at + len(lost)]
        made.now = later[0].end_ns - 1500
        made.lose(lost[0].end_ns - 1)
        made.events += later
        made.now = later[-1].end_ns


PROTOCOLS = pytest.mark.parametrize("protocol", [Http, Redis, Postgres, Http2])


@PROTOCOLS
def test_whole_traffic_gives_every_pair(tmp_path, protocol):
    for seed in range(15):
        made = Traffic()
        converse(made, protocol, random.Random(seed), troubled=False)
        pairs = [_NUMBERS.search(summary).groups() for summary in made.summaries(tmp_path)]
        assert len(pairs) == 60 and all(asked == replied for asked, replied in pairs), seed


@PROTOCOLS
def test_no_trouble_gives_a_wrong_pair_or_a_false_alarm(tmp_path, protocol):
    right = wrong = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        made = Traffic(limit=chance.choice([64, 256, 4096]))
        converse(made, protocol, chance, troubled=seed % 3)
        if seed % 3:
            trouble(made, chance)
        for one in made.requests(tmp_path):
            assert not one["unanswered"], (seed, one)
            if pair := one["summary"] and _NUMBERS.search(one["summary"]):
                assert pair[1] == pair[2] or one["pairing_assumed"], (seed, one)
                right, wrong = right + (pair[1] == pair[2]), wrong + (pair[1] != pair[2])
    assert right > 10 * SEEDS and wrong <= SEEDS // 200  # a few cannot be told, even by content
