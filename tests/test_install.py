"""A clean install, with no compiler, runs the demo outside the checkout."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def install(python, folder, *what):
    subprocess.run([python, "-m", "venv", folder], check=True)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--only-binary", ":all:", *what], check=True)
    return scripts


def assert_the_demo_runs(scripts, folder, prefix=()):
    environment = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
    environment |= {"HOME": str(folder), "FOLDCUBE_CACHE": str(folder / "cache")}
    options = {"cwd": folder, "env": environment, "text": True, "capture_output": True}
    demo = subprocess.run([*prefix, scripts / "foldcube", "demo"], **options)
    assert demo.returncode == 0, demo.stderr
    assert "synthetic" in demo.stdout and "Warning" not in demo.stderr
    assert "compiling kernels" in demo.stderr
    assert (folder / "runs/demo/report.html").stat().st_size > 10_000
    status = subprocess.run([scripts / "foldcube", "status", "runs/demo", "--json"], **options)
    assert json.loads(status.stdout)["pending"] == 0


def test_a_wheel_installed_read_only(tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*pip, ROOT], check=True)
    scripts = install(sys.executable, tmp_path / "venv", next(tmp_path.glob("*.whl")))
    assert list(scripts.parent.rglob("foldcube/methods/segmentation/lungs.onnx"))
    prefix = []
    if sys.platform == "linux" and not os.geteuid():  # Permissions do not hold root back.
        freeze = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        prefix = ["unshare", "--mount", "sh", "-c", freeze, scripts.parent]
    assert_the_demo_runs(scripts, tmp_path, prefix)
    assert not prefix or not list(scripts.parent.rglob("*.nbi"))


@pytest.mark.skipif("OTHER_PYTHON" not in os.environ, reason="OTHER_PYTHON names no other Python")
def test_a_git_url_on_another_python(tmp_path):
    scripts = install(os.environ["OTHER_PYTHON"], tmp_path / "venv", f"git+{ROOT.as_uri()}")
    assert_the_demo_runs(scripts, tmp_path)


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="some have no wheel for a newer Python")
def test_the_oldest_dependencies_that_we_accept(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
    assert_the_demo_runs(install(sys.executable, tmp_path / "venv", ROOT, *oldest), tmp_path)
