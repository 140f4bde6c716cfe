"""Doing what the settings ask. Here alone, the recording side meets the reading side.

The viewer starts the collector before it imports numpy or the table of calls, so that the two
overlap.

- Programs are verified side by side. The verifier takes a fifth of a start's CPU time.
- Packed plans are cached beside the programs, by the table's files and `--string-limit`. `-e`
  changes only their first bytes.
- `format/kernels.py` calls Arrow's functions by its extension module. `pyarrow.compute`, and the
  masked arrays that `pa.array` imports, would add a quarter to the time of importing numpy and
  pyarrow.
- The worker for probes is forked only with a probe or a screen. A fork is paid for again in every
  page that is then written.
"""
