"""Write a backup of the database. The server may keep running.

The keys are not in it: keep audit.key and secret.key from the data folder somewhere else.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import IO

import django
from django.conf import settings

from breaker import backups
from breaker.backups import BackupError, archive
from breaker.cli import CommandError, database, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a new file, an older backup to replace, or - for stdout"
    )


def run(args: argparse.Namespace) -> None:
    django.setup()  # Without migrating: a backup is what one makes before an upgrade.
    try:
        with database.explaining_errors():
            if args.file == "-":
                _to_stdout()
            else:
                _to_file(Path(args.file).expanduser())
    except (BackupError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"Cannot back up to {args.file}: {cause}") from error
    say(f"Backed up {database.describe()}. The keys are not in the backup: keep a copy of them apart.")


def _to_stdout() -> None:
    if sys.stdout.isatty():
        raise BackupError("stdout is a terminal")
    with tempfile.TemporaryDirectory(dir=settings.BREAKER_HOME, prefix=".backup-") as scratch:
        _write(sys.stdout.buffer, Path(scratch))


def _to_file(path: Path) -> None:
    is_empty_file = path.is_file() and not path.stat().st_size
    if path.exists() and not (is_empty_file or (path.is_file() and archive.is_backup(path))):
        raise BackupError("it exists, and is not an older backup")
    # Made beside its destination and then renamed, so that a failure leaves the older backup whole.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            _write(output, Path(scratch))
            output.flush()
            os.fsync(output.fileno())
        draft.replace(path)


def _write(output: IO[bytes], scratch: Path) -> None:
    from breaker.store import audit

    backups.tools().dump(scratch / "snapshot")
    archive.write(output, scratch / "snapshot", audit.log_key_id())
