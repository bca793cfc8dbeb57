"""What the Dockerfile makes, without Docker: the wheel in a virtual environment of its own."""

import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[2]


def instructions(keyword):
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{keyword} (.+)", text, re.MULTILINE)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Image:
    """It borrows this environment's dependencies, but nothing of the checkout."""

    def __init__(self, folder):
        self.prefix, self._cache = folder / "venv", folder / "cache"
        self._install(_build_wheel(folder))
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("M2SIM_", "PYTHON", "PYTEST_", "NUMBA_", "HAPROXY_"))
        }
        declared = dict(pair.split("=") for pair in instructions("ENV"))
        path = os.pathsep.join([str(self.prefix / "bin"), os.environ["PATH"], "/usr/sbin"])
        self.environment = inherited | declared | {"PATH": path}
        self.environment["NUMBA_CACHE_DIR"] = str(self._cache)

        _mount, *compile_kernels = instructions("RUN")[-1].replace(" /", f" {ROOT}/").split()
        run(*compile_kernels, env=self.environment, cwd=folder)
        for source in self.prefix.rglob("*.py"):  # as an image layer does
            os.utime(source, (int(source.stat().st_mtime),) * 2)
        self._built = self._kernels()
        assert self._built

    def _install(self, wheel):
        venv.create(self.prefix, symlinks=True)
        python = self.prefix / "bin" / "python"
        run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": self.prefix}))
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def _kernels(self):
        return {(path.name, path.stat().st_mtime_ns) for path in self._cache.rglob("*.nbc")}

    def kernels_compiled_since_the_build(self):
        return sorted(name for name, _ in self._kernels() - self._built)


def _build_wheel(folder):
    """From only the files that the Dockerfile copies."""
    (source := folder / "source").mkdir()
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for name in (name for line in instructions("COPY") for name in line.split()[:-1]):
        assert name in allowed, f".dockerignore hides {name}"
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, source)
    offline = ["--no-isolation"] if find_spec("hatchling") else []
    run(sys.executable, "-m", "build", "--wheel", *offline, "--outdir", folder, source)
    [wheel] = folder.glob("*.whl")
    return wheel
