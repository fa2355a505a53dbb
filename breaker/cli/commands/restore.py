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
from breaker.cli import CommandError, actor, database, presence, safeguards, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file made by `breaker backup`, or - for stdin")
    parser.add_argument(
        "--lost-audit-key",
        action="store_true",
        help="do without the backup's audit key: its log is accepted unchecked, and its channels are lost",
    )


def run(args: argparse.Namespace) -> None:
    django.setup()
    from breaker.store import audit

    try:
        with (
            database.explaining_errors(),
            presence.alone(),
            tempfile.TemporaryDirectory(dir=settings.BREAKER_HOME, prefix=".restore-") as scratch,
        ):
            snapshot = Path(scratch, "snapshot")
            snapshot.touch(mode=0o600)
            manifest = archive.read(_source(args.file, Path(scratch)), snapshot)
            has_key = manifest.audit_key_id == audit.key_id()
            if not (has_key or args.lost_audit_key):
                raise BackupError(
                    f"its audit log is kept under another key. Put it in {safeguards.key_places()}, "
                    "or pass --lost-audit-key"
                )
            _load(snapshot)
    except (BackupError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"Cannot restore {args.file}: {cause}.") from error
    with database.opened():  # which migrates, and engages the kill
        if not has_key:
            audit.adopt_key(actor(), "Restored from a backup whose audit key is lost.")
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
