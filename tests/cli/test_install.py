"""Breaker as a user installs it: outside the checkout, with nothing but what the package carries."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import Server, require
from tests.support.processes import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def source(tmp_path):
    """A copy of what the Dockerfile copies, which leaves the checkout free of build files."""
    folder = tmp_path / "source"
    for package in ("breaker", "dashboard"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = [require("git", install="apt install git"), "-C", source]
    run(*git, "init")
    run(*git, "add", ".")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--message", "Test")
    return f"git+{source.as_uri()}"


def files_of(folder):
    paths = (path for package in ("breaker", "dashboard") for path in (folder / package).rglob("*"))
    return {path.relative_to(folder) for path in paths if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("packaged", [wheel, git_url])
def test_an_installed_server_has_its_templates_and_static_files(source, tmp_path, packaged):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    # Dependencies are borrowed. A folder named in a .pth file does not bring its editable installs along.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(environment / "bin/python", *PIP[1:], "install", *options, packaged(source))
    expected = files_of(source)
    shutil.rmtree(source)

    assert files_of(packages) == expected
    with Server(tmp_path / "server", program=environment / "bin/breaker", PYTHONPATH="") as server:
        where = server.cli("manage", "shell", "-v0", "-c", "import breaker; print(breaker.__file__)").stdout
        login_path = server.request("GET", "/").expect(302).headers["Location"]
        login = server.request("GET", login_path, headers={"Content-Type": ""}).expect(200)
        assets = re.findall(r'"(/static/[^"#]+)', login.text)

        assert Path(where).is_relative_to(packages)
        assert assets and all(server.request("GET", asset).status == 200 for asset in assets)
        assert server.fleet().ask().allowed
