from django.apps.registry import Apps
from django.db import migrations

PAGERS = ("Pager Duty", "PagerTree", "Opsgenie", "SIGNL4", "Splunk On-Call")


def subscribe(apps: Apps, schema_editor: object) -> None:
    """People who hear of warnings hear of budgets too.

    A webhook's program may not expect a new event, and a pager would open an incident that nothing resolves.
    """
    channels = apps.get_model("store", "Channel").objects.filter(kind="apprise")
    for channel in channels.exclude(service__in=PAGERS):
        if "would_trip" in channel.events and "budget_warning" not in channel.events:
            channel.events = [*channel.events, "budget_warning"]
            channel.save(update_fields=["events"])


class Migration(migrations.Migration):
    dependencies = [("store", "0008_holds")]

    operations = [migrations.RunPython(subscribe, migrations.RunPython.noop)]
