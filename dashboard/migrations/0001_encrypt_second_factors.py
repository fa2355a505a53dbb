"""It is not among the store's migrations because `breaker kill` runs those without allauth."""

from django.apps.registry import Apps
from django.db import migrations

from breaker.store import audit
from breaker.store.accounts import second_factors


def encrypt(apps: Apps, schema_editor: object) -> None:
    """Under a wrong key they would be lost. They are then left for `breaker serve`, which has the right one."""
    if audit.log_key_id() == audit.key_id():
        second_factors.encrypt_stored(apps.get_model("mfa", "Authenticator"))


class Migration(migrations.Migration):
    dependencies = [("store", "0001_initial"), ("mfa", "0003_authenticator_type_uniq")]

    operations = [migrations.RunPython(encrypt)]
