"""Following every connection of a session, and keeping its requests as a table.

`requests/ledger.py` turns rows into steps, in the order of their times, and gives each to its
connection. That passes it to a protocol of `wire/`, whose finished requests become rows of a table.
This is the one place where Python runs for each call that moved bytes.

- One ledger for each session, which reads a row once. A pane, a filter and the keeper of dropped
  rows ask again and again. Open requests are added as they stand at each asking.
- The table holds where a request's bytes are, not the bytes. Only those that are shown are read
  again.
- A protocol reads units that tell their own length (`wire/framing.py`). Bytes that were cut are
  counted off like any others.
- HTTP/1 has a parser of its own, which tests hold against h11. h11 must see every byte, and refuses
  a head that is cut.
- HTTP/2's headers use hpack's integers, Huffman code and static table, but not its decoder. That
  needs every block from the start of the connection.
- Pairs that rest on a guess carry its number. When a later reply shows it wrong, they are taken
  back together.
- A close is tentative. A parent or a child may close its copy of a socket that is still in use.
- Masking follows no connection, and keeps lengths. It must work from any point of a stream, and the
  framing must survive it.
"""
