import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {"fdd_core": "", "fdd_web": "", "pages": "fdd_app/", "commands": "fdd_app/", "assets": "fdd_app/"}


def test_the_wheel_holds_every_file_of_the_product(tmp_path):
    source, wanted = tmp_path / "source", {"fdd_app/app.py", "fdd_app/cli.py"}
    for folder, prefix in PACKAGES.items():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        files = [path for path in (source / folder).rglob("*") if path.is_file()]
        wanted |= {prefix + path.relative_to(source).as_posix() for path in files}
    for name in ("app.py", "cli.py", "pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == wanted
