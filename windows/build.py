"""Builds the guard for Windows users who have no Python: python windows/build.py FOLDER

It runs on any system that has micromamba. The zip holds conda-forge's Python for Windows, the
wheels that the guard needs, and the files beside this one.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PYTHON = "3.11"
LEFT_OUT = "numba", "numpy", "pillow"  # only the simulator needs them
PINS = ["pydantic==2.7.1"]  # later ones need a DLL that Wine 8 lacks, where the zip is tested
NEEDED_DLLS = "ffi*", "libbz2", "libcrypto*", "libexpat", "liblzma", "libssl*", "sqlite3"
UNUSED = "site-packages", "test", "idlelib", "tkinter", "ensurepip", "lib2to3", "*test*.pyd"
MANUAL = "guard*", "settings.md", "discipline.md", "storage.md"


def requirements(declared: list[str]) -> list[str]:
    """pip applies markers for the system that it runs on, so ours are applied here."""
    needs = [need.partition(";") for need in declared if not need.startswith(LEFT_OUT)]
    return [name for name, _, marker in needs if "!= 'win32'" not in marker] + ["colorama", *PINS]


def add_python(home: Path, scratch: Path) -> None:
    channel = "--channel=conda-forge", "--override-channels", "--platform=win-64"
    run("micromamba", "create", "-q", "-y", "-p", scratch, *channel, f"python={PYTHON}")
    for folder in "Lib", "DLLs":
        ignore = shutil.ignore_patterns("__pycache__", *UNUSED)
        shutil.copytree(scratch / folder, home / folder, ignore=ignore)
    for pattern in "python.exe", "*.dll", *(f"Library/bin/{name}.dll" for name in NEEDED_DLLS):
        for path in scratch.glob(pattern):
            shutil.copy(path, home)
    for record in scratch.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if (licences := Path(package["extracted_package_dir"], "info", "licenses")).is_dir():
            shutil.copytree(licences, home / "licences" / package["name"])
    # With this file, Python ignores the registry, PYTHONPATH and any other Python on the machine.
    (home / f"python{PYTHON.replace('.', '')}._pth").write_text("DLLs\nLib\nLib/site-packages\n")


def add_packages(site: Path, needs: list[str], scratch: Path) -> None:
    pip = sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"
    target = "--platform=win_amd64", f"--python-version={PYTHON}", "--only-binary=:all:"
    install = *pip, "install", "--no-compile", "--no-warn-conflicts", *target, f"--target={site}"
    run(*pip, "wheel", "--no-deps", f"--wheel-dir={scratch}", ROOT)
    run(*install, *needs)
    run(*install, "--upgrade", "--no-deps", *scratch.glob("*.whl"))
    # Both name paths of the machine that built the zip.
    shutil.rmtree(site / "bin")
    for path in site.glob("*.dist-info/direct_url.json"):
        path.unlink()


def add_our_files(folder: Path) -> None:
    for path in *HERE.glob("*.cmd"), HERE / "m2gate.toml", HERE / "README.txt":
        # An old Notepad needs the mark to show Chinese, but cmd.exe would take it for a command.
        encoding = "ascii" if path.suffix == ".cmd" else "utf-8-sig"
        (folder / path.name).write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    (folder / "docs").mkdir()
    for pattern in MANUAL:
        for path in (ROOT / "docs").glob(pattern):
            shutil.copy(path, folder / "docs")


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def main(folder: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("error: install micromamba, which fetches Python for Windows.")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        home = scratch / "m2gate" / "python"
        add_python(home, scratch / "conda")
        needs = requirements(project["dependencies"])
        add_packages(home / "Lib" / "site-packages", needs, scratch / "wheel")
        add_our_files(home.parent)
        archive = folder.resolve() / f"m2gate-{project['version']}-windows"
        print(shutil.make_archive(str(archive), "zip", scratch, "m2gate"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
