"""Reads BREAKER_* variables and the data folder. A mistake is reported under the variable's name."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

MIN_KEY_LENGTH = 16


def text(name: str, default: str = "") -> str:
    """The variable's value, or the content of the file that NAME_FILE points to. Blank means unset."""
    value, path = (os.environ.get(each, "").strip() for each in (name, f"{name}_FILE"))
    if value and path:
        raise ImproperlyConfigured(f"{name} and {name}_FILE are both set. Keep one.")
    if not path:
        return value or default
    return _read(Path(path).expanduser(), f"{name}_FILE")


def number(name: str, default: int, *, minimum: int = 0, maximum: int = 1_000_000) -> int:
    value = text(name, str(default))
    with contextlib.suppress(ValueError):
        if minimum <= int(value) <= maximum:
            return int(value)
    raise ImproperlyConfigured(f"{name} must be a whole number from {minimum} to {maximum}, not {value!r}.")


def choice(name: str, *choices: str) -> str:
    """One of `choices`, in any letter case. The first is the default."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def home() -> Path:
    """The data folder, which is created for its owner alone."""
    folder = Path(text("BREAKER_HOME", "~/.breaker")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"BREAKER_HOME: cannot create {folder}: {error.strerror}.") from error
    return folder


def key(name: str, path: Path) -> str:
    """The key in the variable, or else the one at `path`, which is generated on first use."""
    if not (value := text(name)):
        try:
            if not path.exists():
                _publish(path, secrets.token_urlsafe(48))
        except OSError as error:
            raise ImproperlyConfigured(f"{name}: cannot create {path}: {error.strerror}.") from error
        value = _read(path, name)
    if len(value) < MIN_KEY_LENGTH:
        raise ImproperlyConfigured(
            f"{name} needs at least {MIN_KEY_LENGTH} characters. Make one with `openssl rand -hex 32`."
        )
    return value


def address(name: str) -> str:
    """A server's address, or "" if the variable is unset."""
    return parse_address(value, name) if (value := text(name)) else ""


def parse_address(value: str, name: str) -> str:
    """The address as a browser would send it in `Origin`."""
    with contextlib.suppress(ValueError):
        url = urlsplit(value.strip())
        is_origin = not (url.path.strip("/") or url.query or url.fragment or "@" in url.netloc)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_origin:
            port = None if url.port == {"http": 80, "https": 443}[url.scheme] else url.port
            return origin(url.scheme, url.hostname, port)
    raise ImproperlyConfigured(f"{name} must look like https://breaker.example.com, with no path.")


def origin(scheme: str, host: str, port: int | None) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}"


def redis_url() -> str:
    if not (value := text("BREAKER_REDIS_URL")) or value.startswith("redis+socket://"):
        return value
    with contextlib.suppress(ValueError):
        url = urlsplit(value)
        has_database_number = (url.path.strip("/") or "0").isdecimal()
        if url.scheme in ("redis", "rediss") and url.hostname and url.port != 0 and has_database_number:
            if url.scheme == "rediss" and "ssl_cert_reqs=" not in url.query:
                # Left to itself, Celery would accept any certificate.
                return f"{value}{'&' if url.query else '?'}ssl_cert_reqs=required"
            return value
    raise ImproperlyConfigured(
        "BREAKER_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, with special characters "
        "percent-encoded."
    )


def database(folder: Path) -> dict[str, Any]:
    """Django's description of the database: PostgreSQL if a URL is set, or else SQLite in `folder`."""
    if not (url := text("BREAKER_DATABASE_URL")):
        return {"ENGINE": "breaker.store.sqlite", "NAME": folder / "breaker.sqlite3"}

    import environ

    config: dict[str, Any] = {}
    if url.startswith(("postgres://", "postgresql://")):
        with contextlib.suppress(ValueError):
            config = environ.Env.db_url_config(url)
    if not config.get("NAME"):
        # The URL holds a password, so the message does not repeat it.
        raise ImproperlyConfigured(
            "BREAKER_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME, with special "
            "characters percent-encoded. Leave it unset for SQLite."
        )
    # A database that has gone silent must become a refusal within seconds, not a request that hangs.
    patience = {"connect_timeout": 8, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
    options = {"application_name": "breaker", **patience, **config.get("OPTIONS", {})}
    return {**config, "OPTIONS": options, "CONN_HEALTH_CHECKS": True}


def _read(path: Path, name: str) -> str:
    try:
        value = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{name}: cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ImproperlyConfigured(f"{name}: {path} is not UTF-8 text.") from error
    if not value:
        raise ImproperlyConfigured(f"{name}: {path} is empty.")
    return value


def _publish(path: Path, value: str) -> None:
    """Write a file of mode 0600 that appears whole or not at all. In a race, the first writer wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".key-") as draft:
        draft.write(value + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)
