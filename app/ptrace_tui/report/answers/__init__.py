"""The answers of --report and --findings, and of their tabs: one file each."""
