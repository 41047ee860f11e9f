"""What a result, a command or another process prints."""

import json
import os
import subprocess
import sys

import pytest


def printed(result):
    """A result's text, on one line."""
    return " ".join(str(result).split())


def parsed(result):
    """The JSON that a command printed, which may hold no NaN or Infinity."""
    return json.loads(result.stdout, parse_constant=pytest.fail)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, check=True
    )
