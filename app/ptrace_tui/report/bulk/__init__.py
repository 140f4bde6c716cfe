"""Printing many syscalls at once, an argument at a time.

`report/bulk/` prints a batch of 16,384 rows an argument at a time, for text and JSON. Calls with
the same entry in the table, status, cases of switches and fields form a group. Within it each
distinct value is decoded once, by the functions of `decode/`, and lines are joined from the pieces.

- It knows what a type's value depends on, and no call by name. A new call needs nothing here. A
  type that it does not know goes through the tree, once for each distinct row.
- A struct is printed a member at a time, and a descriptor's name apart from its number. The parts
  repeat where the whole does not.
- Rare calls, other kinds of row, colour, dumps and stacks go row by row. A group has a fixed cost,
  and a terminal is slower than either way.
- Text skips making paths absolute. It never shows a row's own file.
- `tests/unit/report/test_bulk.py` prints every call of every ABI both ways. They must not differ by
  a byte.
"""
