"""Sets up `.venv` if need be, and runs the demo or the tests: python scripts/run.py demo|test"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
JOBS = {"demo": (".", ["isogloss", "demo"]), "test": (".[test]", ["pytest"])}

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("isogloss needs Python 3.11 or later.")
if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
    sys.exit(__doc__)
package, command = JOBS[sys.argv[1]]
if not PYTHON.exists():
    venv.create(ROOT / ".venv", with_pip=True)
print("Installing into .venv ...", file=sys.stderr)
status = subprocess.call(
    [PYTHON, "-m", "pip", "install", "--quiet", "--editable", package], cwd=ROOT
)
sys.exit(status or subprocess.call([PYTHON, "-m", *command, *sys.argv[2:]], cwd=ROOT))
