"""Settings of in-process tests: the real ones, in a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("BREAKER_")]:
    del os.environ[_name]
os.environ["BREAKER_HOME"] = tempfile.mkdtemp(prefix="breaker-tests-")
atexit.register(shutil.rmtree, os.environ["BREAKER_HOME"], ignore_errors=True)

from breaker.settings import *  # noqa: E402

# A file, as in production: an in-memory database would hide locking, and other threads could not share it.
DATABASES["default"]["TEST"] = {"NAME": str(BREAKER_HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
