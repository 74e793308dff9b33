"""The main job through the command line, and the package as it is installed."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from sosprog.cli import main

from reference import noise_covariance, sparse_eigenvalue

ROOT = Path(__file__).parents[2]


def write(path, matrix):
    header = ",".join(f"c{column}" for column in range(matrix.shape[1]))
    np.savetxt(path, matrix, delimiter=",", header=header, comments="")
    return str(path)


def test_samples_are_centred_with_divisor_n_minus_one(tmp_path, capsys):
    samples = np.random.default_rng(0).normal(5, 1, (9, 6))
    assert main(["sparse-pca", write(tmp_path / "samples.csv", samples), "-k", "2", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["value"] == pytest.approx(sparse_eigenvalue(np.cov(samples.T), 2))
    assert found["support"] == np.flatnonzero(found["vector"]).tolist()
    assert found["proved"] is True
    assert found["gap"] == pytest.approx(found["bound"] / found["value"] - 1, abs=1e-12)


def test_a_bad_k_is_an_error_without_a_traceback(tmp_path, capsys):
    path = write(tmp_path / "covariance.csv", noise_covariance(3, 0))
    assert main(["sparse-pca", path, "-k", "7", "--covariance"]) == 2
    assert "from 1 to d=3" in capsys.readouterr().err


def test_the_demo_recovers_its_spike(capsys):
    assert main(["demo"]) == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines() if line)
    assert lines["support"] == lines["planted"]
    assert float(lines["correlation"]) > 0.9
    assert float(lines["gap"]) <= 1e-4
    assert lines["bound"].endswith("(proved)")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_traceback(tmp_path):
    import pty

    path = write(tmp_path / "covariance.csv", noise_covariance(24, 0))
    terminal, child_end = pty.openpty()
    arguments = [path, "-k", "8", "--covariance", "--method", "sos", "--solver", "scs", "--json"]
    process = subprocess.Popen(
        [sys.executable, "-m", "sosprog", "sparse-pca", *arguments],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=child_end,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(terminal, "rb", buffering=0) as screen, open(child_end, "wb"):
        assert b"degree 4" in screen.read(1000)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
        assert b"Traceback" not in screen.read(10_000)
    assert process.returncode == 130
    assert json.loads(output)["proved"]


def test_importing_loads_no_slow_library():
    slow = {
        "sympy",
        "cvxpy",
        "scs",
        "clarabel",
        "scipy.linalg",
        "scipy.optimize",
        "pandas",
        "flint",
        "numba",
    }
    # In older releases, scipy.sparse itself loads scipy.linalg.
    code = "import sys, scipy.sparse; before = set(sys.modules); "
    code += "import sosprog.problems.sparse_pca; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not slow & set(loaded)


def test_the_wheel_holds_every_module_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    expected = {path.relative_to(ROOT) for path in ROOT.glob("sosprog/**/*.py")}
    expected |= {"sosprog" / path.relative_to(ROOT) for path in ROOT.glob("problems/**/*.py")}
    assert {path.relative_to(site) for path in site.rglob("*.py")} == expected
    code = "import sosprog.problems.sparse_pca as found; print(found.__file__)"
    assert str(site) in subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True)
