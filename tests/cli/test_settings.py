import json
import ssl
import stat
import subprocess
import sys

import kombu
import pytest
from django.core.exceptions import ImproperlyConfigured

from breaker import environment
from tests.support import concurrently
from tests.support.processes import clean_environment


def settings_under(tmp_path, *names, **variables):
    script = (
        "import json, sys, breaker.settings as s; print(json.dumps([getattr(s, n) for n in sys.argv[1:]]))"
    )
    env = clean_environment() | {"BREAKER_HOME": str(tmp_path)} | variables
    return json.loads(subprocess.check_output([sys.executable, "-c", script, *names], env=env))


def test_racing_starts_agree_on_one_private_key(tmp_path):
    keys = concurrently(lambda _: environment.key("BREAKER_AUDIT_KEY", tmp_path / "audit.key"), range(32))

    assert len(set(keys)) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["audit.key"]
    assert stat.S_IMODE((tmp_path / "audit.key").stat().st_mode) == 0o600


def test_a_given_key_is_not_written_to_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("BREAKER_AUDIT_KEY", "k" * 32)

    assert environment.key("BREAKER_AUDIT_KEY", tmp_path / "audit.key") == "k" * 32
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("saved", [b"value", b"value\n", b"\xef\xbb\xbfvalue\r\n"])
def test_a_variable_may_come_from_a_file(tmp_path, monkeypatch, saved):
    (tmp_path / "secret").write_bytes(saved)
    monkeypatch.setenv("BREAKER_SECRET_KEY_FILE", str(tmp_path / "secret"))

    assert environment.text("BREAKER_SECRET_KEY") == "value"


def test_an_empty_file_does_not_fall_back_to_another_database(tmp_path, monkeypatch):
    (tmp_path / "url").touch()
    monkeypatch.setenv("BREAKER_DATABASE_URL_FILE", str(tmp_path / "url"))

    with pytest.raises(ImproperlyConfigured, match="is empty"):
        environment.database(tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("https://breaker.example.com/", "https://breaker.example.com"),
        (" HTTPS://Breaker.Example.com:443 ", "https://breaker.example.com"),
        ("http://[::1]:9000", "http://[::1]:9000"),
    ],
)
def test_the_public_address_is_read_as_people_type_it(monkeypatch, typed, meant):
    monkeypatch.setenv("BREAKER_URL", typed)

    assert environment.address("BREAKER_URL") == meant


def test_hosts_and_cookies_follow_from_the_public_address(tmp_path):
    names = "ALLOWED_HOSTS", "CSRF_TRUSTED_ORIGINS", "SESSION_COOKIE_SECURE"
    hosts, origins, is_secure = settings_under(tmp_path, *names, BREAKER_URL="https://breaker.example.com")

    assert "breaker.example.com" in hosts and "*" not in hosts
    assert origins == ["https://breaker.example.com"]
    assert is_secure


def test_a_database_url_may_set_options_and_escape_its_password(tmp_path, monkeypatch):
    monkeypatch.setenv("BREAKER_DATABASE_URL", "postgres://u:p%40ss@127.0.0.1/breaker?connect_timeout=9")

    config = environment.database(tmp_path)

    assert (config["PASSWORD"], config["OPTIONS"]["connect_timeout"]) == ("p@ss", 9)


@pytest.mark.parametrize(
    ("query", "checking"),
    [
        ("", ssl.CERT_REQUIRED),
        ("?ssl_ca_certs=ca.pem", ssl.CERT_REQUIRED),
        ("?ssl_cert_reqs=none", ssl.CERT_NONE),
    ],
)
def test_the_certificate_of_redis_is_checked_unless_its_url_says_otherwise(monkeypatch, query, checking):
    monkeypatch.setenv("BREAKER_REDIS_URL", f"rediss://127.0.0.1/0{query}")

    assert kombu.Connection(environment.redis_url()).ssl["ssl_cert_reqs"] == checking


def test_a_kill_needs_no_setting_but_those_of_the_data(installation):
    names = ("URL", "REDIS_URL", "SECRET_KEY", "RETENTION_DAYS", "LOG_FORMAT", "SESSION_DAYS")
    installation.env |= {f"BREAKER_{name}": "wrong" for name in names}

    assert "Killed every agent" in installation.cli("kill").stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BREAKER_URL", "breaker.example.com"),
        ("BREAKER_URL", "https://example.com/breaker"),
        ("BREAKER_URL", "https://example.com:port"),
        ("BREAKER_DATABASE_URL", "mysql://root:hunter2@127.0.0.1/breaker"),
        ("BREAKER_DATABASE_URL", "postgresql://root:hunter2@127.0.0.1"),
        ("BREAKER_REDIS_URL", "127.0.0.1:6379"),
        ("BREAKER_REDIS_URL", "redis://:hunter2/x@127.0.0.1:6379/0"),
        ("BREAKER_DRILL_URL", "127.0.0.1:8000"),
        ("BREAKER_AUDIT_KEY", "hunter2"),
        ("BREAKER_SECRET_KEY_FILE", "no-such-file"),
        ("BREAKER_HOME", "/dev/null/home"),
        ("BREAKER_LOG_FORMAT", "xml"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(installation, name, value):
    installation.env[name] = value

    message = installation.cli("manage", "check", status=1).stderr

    assert message.startswith(name)
    assert "hunter2" not in message
