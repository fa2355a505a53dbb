"""The backup file: a ZIP archive of a manifest and a snapshot. It holds no keys."""

import hmac
import shutil
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec
from django.conf import settings
from django.db import connection

from breaker import __version__
from breaker.backups import BackupError

FORMAT = 1
MANIFEST = "breaker-backup.json"
SNAPSHOTS = {"sqlite": "breaker.sqlite3", "postgresql": "breaker.pgdump"}
MAX_MANIFEST_BYTES = 65_536


class Manifest(msgspec.Struct):
    format: int
    version: str
    database: str
    made_at: datetime
    audit_key_check: str

    def matches_audit_key(self) -> bool:
        return self.audit_key_check == _audit_key_check()


def write(output: IO[bytes], snapshot: Path) -> None:
    now = datetime.now(UTC).replace(microsecond=0)
    manifest = Manifest(FORMAT, __version__, connection.vendor, now, _audit_key_check())
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        archive.write(snapshot, SNAPSHOTS[manifest.database])


def read(path: Path, snapshot: Path) -> Manifest:
    """Unpack the snapshot. Reading it to its end checks its checksum."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                with archive.open(MANIFEST) as text:
                    manifest = msgspec.json.decode(text.read(MAX_MANIFEST_BYTES), type=Manifest)
                _check(manifest)
                with archive.open(SNAPSHOTS[manifest.database]) as packed, snapshot.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
            raise BackupError("the file is damaged, or was not made by `breaker backup`") from error
    return manifest


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


def _check(manifest: Manifest) -> None:
    if manifest.format > FORMAT or _release(manifest.version) > _release(__version__):
        raise BackupError(f"it was made by Breaker {manifest.version}, which is newer than this one")
    if manifest.database != connection.vendor:
        raise BackupError(f"it holds a {manifest.database} database, and this one is {connection.vendor}")


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def _audit_key_check() -> str:
    return hmac.new(settings.BREAKER_AUDIT_KEY.encode(), b"backup", "sha256").hexdigest()[:16]
