from django.apps.registry import Apps
from django.db import migrations


def subscribe(apps: Apps, schema_editor: object) -> None:
    """Whoever hears of trips hears of holds, or the first one would wait unseen."""
    for channel in apps.get_model("store", "Channel").objects.all():
        if "tripped" in channel.events and "held" not in channel.events:
            channel.events = [*channel.events, "held"]
            channel.save(update_fields=["events"])


class Migration(migrations.Migration):
    dependencies = [("store", "0009_budget_warnings")]

    operations = [migrations.RunPython(subscribe, migrations.RunPython.noop)]
