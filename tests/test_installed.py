"""The project as users get it: installed outside the checkout, in a clean environment."""

import platform
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = [pytest.mark.acceptance, pytest.mark.timeout(1500)]
CHECKOUT = Path(__file__).parents[1]
# With its cache off, the loader cannot find a system's CUDA runtime, which would hide a missing one of ours.
LOADER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[platform.machine()]


def test_demo_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    def run(*command, status=0):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return " ".join(done.stdout.replace("│", " ").split()) + done.stderr

    venv.create(tmp_path / "venv", with_pip=True, symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    bridge = [LOADER, "--inhibit-cache", python, "-m", "pacs_bridge"]
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
    run(python, "-m", "pip", "install", "--no-compile", "-c", CHECKOUT / "constraints.txt", *tmp_path.glob("*.whl"))

    shown = run(*bridge, "demo", "--out", "demo", "--exit")
    assert "on the patient's left" in shown
    assert "If this is a glioma: IDH-wildtype" in shown
    assert sorted(path.name for path in (tmp_path / "demo").glob("*.png")) == ["brain-mri.png", "stroke-cta.png"]
    [angiogram] = (tmp_path / "demo" / "pacs").glob("*/cta")
    assert '"label": "occlusion"' in run(
        *bridge, "analyze", angiogram, "--model", "demo/models/lvo", "--out", "again", "--json"
    )

    run(python, "-m", "pip", "install", "--force-reinstall", "--no-deps", f"git+file://{CHECKOUT}")
    command = python.with_name("pacs-bridge")
    again = run(command, "demo", "--out", "demo", "--exit")
    assert "on the patient's left" in again
    assert "Epoch" not in again
    assert "holds other files" in run(command, "demo", "--out", "venv", status=1)


def test_constraints_admit_the_usual_build_of_torch(tmp_path):
    """It pins its own CUDA runtime, which a CPU build on the testing machine does not."""
    options = [
        "--dry-run",
        "--ignore-installed",
        "--only-binary=:all:",
        "--python-version",
        "3.13",
        "--target",
        tmp_path,
    ]
    command = [sys.executable, "-m", "pip", "install", *options, "-c", CHECKOUT / "constraints.txt"]
    done = subprocess.run([*command, "torch", "nvidia-cuda-runtime", "holoscan-cu13"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "nvidia-cudnn" in done.stdout
