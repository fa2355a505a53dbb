"""The backup file: a ZIP archive of a manifest and a snapshot. It holds no keys."""

import re
import shutil
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec
from django.db import connection

from breaker import __version__
from breaker.backups import BackupError

FORMAT = 1
MANIFEST = "breaker-backup.json"
SNAPSHOTS = {"sqlite": "breaker.sqlite3", "postgresql": "breaker.pgdump"}
MAX_MANIFEST_BYTES = 65_536


class Origin(msgspec.Struct):
    """What the manifest of every format must hold."""

    format: int
    version: str


class Manifest(Origin):
    database: str
    made_at: datetime
    audit_key_id: str  # of the log's key, which whoever makes the backup need not have


def write(output: IO[bytes], snapshot: Path, audit_key_id: str) -> None:
    now = datetime.now(UTC).replace(microsecond=0)
    manifest = Manifest(FORMAT, __version__, connection.vendor, now, audit_key_id)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        archive.write(snapshot, SNAPSHOTS[manifest.database])


def read(path: Path, snapshot: Path) -> Manifest:
    """Unpack the snapshot. Reading it to its end checks its checksum."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                with archive.open(MANIFEST) as text:
                    manifest = _manifest(text.read(MAX_MANIFEST_BYTES))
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


def _manifest(text: bytes) -> Manifest:
    origin = msgspec.json.decode(text, type=Origin)
    if origin.format > FORMAT or _release(origin.version) > _release(__version__):
        raise BackupError(f"it was made by Breaker {origin.version}, which is newer than this one")
    manifest = msgspec.json.decode(text, type=Manifest)
    if manifest.database != connection.vendor:
        raise BackupError(f"it holds a {manifest.database} database, and this one is {connection.vendor}")
    return manifest


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]
