"""The checkout's own virtual environment, .venv. Needs nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: str) -> int:
    """Run the environment's Python in the checkout, and return its exit code."""
    try:
        return subprocess.call([PYTHON, *arguments], cwd=ROOT)
    except KeyboardInterrupt:
        return 130


def install(extras: str) -> None:
    """Install FDD with these extras, unless that was done for today's requirements. So a later start is offline."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"FDD needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt")))
    done = FOLDER / f"installed-{extras}-{wanted.hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing FDD in {FOLDER}. This takes a minute or two, once.", flush=True)
    venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
    if run("-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"):
        sys.exit("The installation failed. The lines above say why.")
    done.touch()
