"""A handler that worker processes can import. It kills its own worker once, in mid-job."""

import os
import signal
from pathlib import Path

from vut_beam.annotate import _PartHandler


class DyingHandler(_PartHandler):
    def load_model(self):
        output = Path(os.environ["DYING_OUTPUT"])

        def answer(screen):
            if list(output.glob("part-*")) and not (mark := output.with_name("died")).exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return {"screen": screen.name}

        return answer
