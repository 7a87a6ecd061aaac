"""Where things are in the checkout."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOST = ROOT / "tests" / "host"
SCENARIOS = ROOT / "molecule"
TOOLS = Path(sys.executable).parent
