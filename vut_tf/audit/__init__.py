"""Finds what keeps people from using a screen."""

from vut_tf.audit.checks import Auditor, Finding, ScreenReport, worst_first
from vut_tf.audit.faults import Fault, faults_of
from vut_tf.audit.kinds import KINDS
from vut_tf.audit.looks import choose_thresholds
