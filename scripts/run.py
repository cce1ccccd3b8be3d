"""Sets up `.venv` if need be, and runs the demo or the tests: python scripts/run.py demo|test

Any Python that uv installs into may start it. uv then finds or fetches the one that isogloss needs.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()
JOBS = {
    "demo": (".", ["isogloss", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]),
}


def program(environment: str, name: str) -> Path:
    return ROOT / environment / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def run(*command: object) -> None:
    if status := subprocess.call([str(word) for word in command], cwd=ROOT):
        sys.exit(status)


if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
    sys.exit(__doc__)
package, command = JOBS[sys.argv[1]]
uv, python = program(".uv", "uv"), program(".venv", "python")

print("Installing into .venv ...", file=sys.stderr)
if not uv.exists():
    venv.create(ROOT / ".uv", clear=True, with_pip=True)
    run(program(".uv", "python"), "-m", "pip", "install", "--quiet", "uv")
present = subprocess.run([uv, "python", "find", "--show-version", python], capture_output=True)
if not present.stdout.startswith(f"{VERSION}.".encode()):
    run(uv, "venv", "--quiet", "--clear", "--seed", "--python", VERSION, ".venv")
run(uv, "pip", "install", "--quiet", "--python", python, "--editable", package)
run(python, "-m", *command, *sys.argv[2:])
