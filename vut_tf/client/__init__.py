"""Ask a model about screens: in this process, over REST or over gRPC."""

from vut_tf.client.inputs import ask_inputs, request_inputs
from vut_tf.client.vut import Backend, Vut
from vut_tf.tasks import Question, Result
