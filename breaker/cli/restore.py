"""Replace the database with a backup. Stop every server, worker and beat first.

The backup knows nothing of later trips, so all fleets start killed until a person releases the kill.
What is replaced is kept in the data folder.
"""

import argparse
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import django
from django.conf import settings

from breaker import backups
from breaker.backups import BackupError, archive
from breaker.cli import CommandError, database, presence, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file made by `breaker backup`, or - for stdin")
    parser.add_argument(
        "--lost-audit-key",
        action="store_true",
        help="restore without the backup's audit key; its audit log can then not be verified",
    )


def run(args: argparse.Namespace) -> None:
    django.setup()
    try:
        with (
            database.worded_errors(),
            presence.alone(),
            tempfile.TemporaryDirectory(dir=settings.BREAKER_HOME, prefix=".restore-") as scratch,
        ):
            snapshot = Path(scratch, "snapshot")
            snapshot.touch(mode=0o600)
            manifest = archive.read(_source(args.file, Path(scratch)), snapshot)
            if not (manifest.matches_audit_key() or args.lost_audit_key):
                raise BackupError(
                    "it was made with another audit key. Put that key in BREAKER_AUDIT_KEY or "
                    f"{settings.BREAKER_HOME / 'audit.key'}, or pass --lost-audit-key"
                )
            _load(snapshot)
    except (BackupError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"Cannot restore {args.file}: {cause}.") from error
    with database.opened():  # which migrates, and engages the kill
        say(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
        say("All fleets are killed. Start the server, check what has happened since, and release the kill.")


def _source(name: str, scratch: Path) -> Path:
    if name != "-":
        return Path(name).expanduser()
    with (scratch / "stdin").open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return scratch / "stdin"


def _load(snapshot: Path) -> None:
    prefix = f"replaced-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-"
    replaced = Path(tempfile.mkdtemp(dir=settings.BREAKER_HOME, prefix=prefix))
    try:
        backups.tools().load(snapshot, keep_in=replaced)
    finally:
        if any(replaced.iterdir()):
            say(f"The database as it was is kept in {replaced}.")
        else:
            replaced.rmdir()
