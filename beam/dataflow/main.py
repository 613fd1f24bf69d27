"""What a Flex template launch runs: the image's command, with the launch's parameters as flags."""

import os
import sys

from vut_pipelines.cli import main

if __name__ == "__main__":
    command = os.environ.get("VUT_COMMAND", "prepare")
    sys.exit(main([command, "--sdk_location=container", *sys.argv[1:]]))
