"""The Versatile UI Transformer: one model for five tasks on Android screens."""

__version__ = "0.2.0"
