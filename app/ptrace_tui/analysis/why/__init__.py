"""The critical path: what a run, a call or a request waited for, and for how long.

It joins stints, and waits that rows prove, into a graph of who woke whom (`graph.py`), walks it
(`path.py`), and adds up the pieces (`explanation.py`). Only the walk runs Python for each wake-up.
"""
