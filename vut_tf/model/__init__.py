"""The network: one layer a file, wired once in `network.py`."""
