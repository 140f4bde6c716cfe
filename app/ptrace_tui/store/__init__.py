"""A session as columns.

`store/ahead.py` looks 300,000 rows ahead of the reading. Rows and names that have that many after
them stay in the file, as do all but the last 10,000 rows of a long session that has ended.
`store/parts.py` makes their columns when they are wanted. `Session.columns` brings all of them in,
for answers.

- The collector writes the digests. A first opening is then as quick as any, on any machine, and
  there is no second file. They cost it about a tenth more CPU time.
- A digest holds raw outcomes, and the reader makes columns of its cells as it does of rows. The
  writer need not know which calls can fail, and one test serves a row and a cell.
- Each node of a filter says whether a cell's rows may match, and whether they must. `not` swaps the
  two. A node that says nothing is still right.
- Files are sought by the pieces between slashes, in the names and the texts that a section
  mentions. No path is made absolute, so the collector runs no Python for each, and globs are served
  too.
- Scans run in forks, which get their results back through pipes. Python's lock would hold threads
  to about one core, and keys behind them.
- Each part has a table of files of its own. The session's would grow with every file that a scan
  passes.
"""
