"""Turning a log of strace into a session.

- A log is turned back into registers and memory, by the table of calls. Filters, answers and
  exports then need no code for logs. What cannot be laid out exactly stays text, so nothing is made
  up.
- `calls.py` knows nothing of other lines; `effects.py` and `family.py` hold the state. A call is
  then parsed once for each text, and `known.py` parses only the strings of one that is like an
  earlier one.
- The prefix of a line is looked up by its text, up to the fraction of a second. It spares the
  regular expression for all but the first line of each task in each second.
- Brackets are matched by one regular expression, written out to the greatest depth. It runs in C,
  cannot backtrack, and is the limit on depth.
- A process of its own writes a scratch session. The viewer follows that as it does a collector's,
  and keeps its core.
- `report/strace/` spells the tree of values. There is no second set of decoders.
"""
