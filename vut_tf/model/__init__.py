"""The network: one layer a file, wired once in `stages.py`."""
