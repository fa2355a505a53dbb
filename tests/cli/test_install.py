"""Breaker as a user installs it: outside the checkout, with nothing but what the package carries."""

import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import django
import pytest

from tests.support import Server, require
from tests.support.processes import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the client and of what the Dockerfile copies, which keeps build files out of the checkout."""
    folder = tmp_path / "source"
    for package in ("breaker", "dashboard", "client"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheels(source):
    options = ["--no-deps", "--no-build-isolation", "--wheel-dir", source / "dist"]
    run(*PIP, "wheel", *options, source, source / "client")
    return list(source.glob("dist/*.whl"))


def git_urls(source):
    git = [require("git", install="apt install git"), "-C", source]
    run(*git, "init")
    run(*git, "add", ".")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--message", "Test")
    return [f"git+{source.as_uri()}", f"git+{source.as_uri()}#subdirectory=client"]


def files_of(folder, *packages):
    paths = (path for package in packages for path in (folder / package).rglob("*"))
    return {path.relative_to(folder) for path in paths if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("packaged", [wheels, git_urls])
def test_the_installed_server_and_client_are_whole_and_run_the_readmes_example(source, tmp_path, packaged):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    # Dependencies are borrowed. A folder named in a .pth file does not bring its editable installs along.
    (packages / "borrowed.pth").write_text(str(Path(django.__file__).parents[1]))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(environment / "bin/python", *PIP[1:], "install", *options, *packaged(source))
    expected = files_of(source, "breaker", "dashboard") | files_of(source / "client", "breaker_client")
    shutil.rmtree(source)

    assert files_of(packages, "breaker", "dashboard", "breaker_client") == expected
    with Server(tmp_path / "server", program=environment / "bin/breaker", PYTHONPATH="") as server:
        where = server.cli("manage", "shell", "-v0", "-c", "import breaker; print(breaker.__file__)").stdout
        login_path = server.request("GET", "/").expect(302).headers["Location"]
        login = server.request("GET", login_path, headers={"Content-Type": ""}).expect(200)
        assets = re.findall(r'"(/static/[^"#]+)', login.text)

        assert Path(where).is_relative_to(packages)
        assert assets and all(server.request("GET", asset).status == 200 for asset in assets)

        fleet = server.fleet()
        example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
        script = f"{example}\nimport breaker_client; print(breaker_client.__file__)"
        env = server.env | {"BREAKER_URL": server.url, "BREAKER_TOKEN": fleet.token}
        assert Path(run(environment / "bin/python", "-c", script, env=env, cwd=tmp_path)).is_relative_to(
            packages
        )
        assert [(one["action"], one["outcome"]) for one in fleet.list("actions")] == [("refund", "ok")]
