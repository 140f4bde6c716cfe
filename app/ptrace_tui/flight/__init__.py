"""The flight recorder: holding the recent past, and saving it when a trigger fires.

The collector writes to a pipe, and `flight/` runs in the viewer, where filters are.

- The past is the collector's chunks, in memory (`reel.py`). Days of it would wear a disk, and a
  full one is when it is needed most.
- A segment that goes is folded into what is carried (`carry.py`): living processes and threads,
  blocked calls, open stints. These were sent once, perhaps days ago.
- The collector renews its names every 5 s, under new ids. Otherwise any name might be used again.
  The kernel remembers names for calls that `-Z` drops, so no rule by age or use would be safe.
- Time comes from the collector's ticks. They lie among the rows, so a reader that is behind takes
  no call for a long one.
- A trigger is tested on a session of its own, which a fresh one relieves (`watch.py`). A session's
  tables only grow. The two overlap for as long as a request may need.
- A catch is written by the code that saves a filtered part (`store/extract.py`). One place knows
  all that a row refers to.
- Whether a trigger can fire is asked of a made-up digest of every possible row (`possible.py`).
  Filters already judge digests.
"""
