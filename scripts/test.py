"""Install what the tests need, a browser too, and run them. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

from environment import install, run


def install_browser() -> None:
    """Playwright's Chromium or, where that cannot be downloaded, Debian's."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    has_apt = shutil.which("apt-get")
    if run("-m", "playwright", "install", *(["--with-deps"] if has_apt else []), "chromium") == 0:
        return
    apt = ["apt-get"] if is_root else ["sudo", "apt-get"]
    if not has_apt or subprocess.call([*apt, "update"]) or subprocess.call([*apt, "install", "-y", "chromium"]):
        sys.exit("No browser could be installed. Put Chromium on the PATH as `chromium`, and run this again.")


install("test")
if not shutil.which("chromium"):
    install_browser()
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the test processes fill the cores already
sys.exit(run("-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:]))
