"""A module for each client that only `every.py` runs, with its `PACKAGE` and its `scenario`."""
