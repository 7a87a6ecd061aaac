"""`python -m harness create|prepare|destroy`, called by molecule's playbooks."""

import sys

from harness.scenario import molecule_step

molecule_step(sys.argv[1])
