"""docker-compose.yml without a Docker engine: Compose reads the file, and its commands run as processes."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support import Process, Server, eventually, require
from tests.support.processes import BIN, ROOT, clean_environment, is_listening
from tests.support.services import Redis

PASSWORD = "chosen-by-the-user"


def compose_config(folder, **variables):
    plugins = ["/usr/libexec/docker/cli-plugins", "/usr/local/lib/docker/cli-plugins"]
    program = require("docker-compose", install="install Docker Compose 2.24 or later", folders=plugins)
    shutil.copy(ROOT / "docker-compose.yml", folder)  # away from any .env in the checkout
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    command = [program, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    done = compose_config(tmp_path, POSTGRES_PASSWORD=PASSWORD)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password(tmp_path):
    done = compose_config(tmp_path)

    assert done.returncode != 0
    assert "POSTGRES_PASSWORD" in done.stderr


def test_every_service_is_checked_and_only_the_web_port_is_published(services):
    assert services.keys() == {"web", "worker", "beat", "postgres", "redis"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert [name for name, service in services.items() if "ports" in service] == ["web"]


def test_the_image_does_not_run_as_root():
    assert re.findall(r"^USER (.+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]


def test_the_commands_and_health_checks_work_together(services, postgres, tmp_path):
    server, redis = Server(tmp_path), Redis()
    # Only addresses change: each container's becomes a free port on loopback.
    addresses = {
        "postgres:5432/breaker": postgres.create_database().partition("@")[2],
        "redis:6379": f"127.0.0.1:{redis.port}",
        "//web": "//127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "5432": str(postgres.port),
        "6379": str(redis.port),
        "8000": str(server.port),
    }
    path = os.pathsep.join(map(str, [BIN, postgres.bin, redis.program.parent, os.environ["PATH"]]))

    def local(text):
        return re.sub("|".join(map(re.escape, addresses)), lambda found: addresses[found[0]], text)

    def environment(name):
        given = {key: local(value) for key, value in services[name].get("environment", {}).items()}
        return clean_environment() | given | {"PATH": path, "BREAKER_HOME": str(server.home)}

    def start(name, *more):
        command = [*map(local, services[name]["command"]), *more]
        return Process(command, tmp_path / f"{name}.log", env=environment(name), cwd=tmp_path)

    def is_healthy(name):
        command = [local(part) for part in services[name]["healthcheck"]["test"][1:]]
        return subprocess.run(command, env=environment(name), capture_output=True).returncode == 0

    server.env = environment("web")
    with ExitStack() as stack:
        stack.callback(redis.folder.rmdir)
        stack.enter_context(start("redis", "--bind", "127.0.0.1")).wait_until(
            lambda: is_listening(redis.port)
        )
        web, worker, beat = (stack.enter_context(start(name)) for name in ("web", "worker", "beat"))
        web.wait_until(server.is_healthy)

        assert server.fleet().ask().allowed
        eventually(lambda: "never" not in server.cli("jobs").stdout)
        assert [name for name in services if not is_healthy(name)] == []
        for process in (web, beat, worker):
            assert all(json.loads(line)["message"] for line in process.output.splitlines())
            assert PASSWORD not in process.output and "Password" not in process.output
            assert process.stop() == 0
