"""Synthetic app screens with hierarchies and labels, for `vut demo` and the tests."""

from vut_pipelines.demo.screens import (
    PLANTED_FAULTS,
    Drawn,
    draw_apps,
    draw_screen,
    split_of,
    write_screens,
)
