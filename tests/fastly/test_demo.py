"""`make demo` runs the real example, and its checks can fail."""

import subprocess
import sys

import pytest

from tools import demo
from tools.stack import REPOSITORY


@pytest.mark.engine
def test_every_act_holds():
    run = subprocess.run([sys.executable, "-m", "tools.demo"], cwd=REPOSITORY, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("Checked: ") == 10


def test_it_stops_at_a_claim_that_is_untrue(stack, fastly):
    fastly.console("POST", "/service", name="left-behind")
    with pytest.raises(SystemExit, match="not true that nothing is left in Fastly"):
        demo.Demo(stack, fastly).play()
