"""Finds unlabelled controls, and elements whose looks and behaviour disagree."""

from vut_tf.audit.checks import KINDS, Auditor, Finding, ScreenReport, worst_first
from vut_tf.audit.looks import choose_thresholds
