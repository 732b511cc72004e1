"""Install FDD in .venv and open the dashboard. Arguments go to `fdd serve`."""

import sys

from environment import install, run

install("opcua,mqtt")
sys.exit(run("app.py", "--open", *sys.argv[1:]))
