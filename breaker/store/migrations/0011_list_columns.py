from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.functions import Substr

from breaker.store import codec

ROWS_PER_STEP = 2000


def fill_columns(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    def update(sql: str, values: list[tuple[Any, ...]]) -> None:
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany(sql, values)

    for rows in _steps(apps.get_model("store", "TripRow").objects.values_list("pk", "data")):
        trips = ((codec.TRIP.load(data), key) for key, data in rows)
        update(
            "UPDATE store_trip SET sentence = %s, resumed_by = %s WHERE id = %s",
            [(trip.sentence, ", ".join(one.actor for one in trip.closed_by), key) for trip, key in trips],
        )
    for rows in _steps(apps.get_model("store", "HoldRow").objects.values_list("pk", "data")):
        holds = ((codec.HOLD.load(data), key) for key, data in rows)
        update(
            'UPDATE store_hold SET "call" = %s, "rule" = %s WHERE id = %s',
            [(hold.action.action, hold.rule, key) for hold, key in holds],
        )
    steps = apps.get_model("store", "ActionRow").objects.filter(
        fleet=models.OuterRef("fleet"), run=Substr(models.OuterRef("name"), len("run:") + 1)
    )
    last_agent = models.Subquery(steps.order_by("-number").values("agent")[:1])
    runs = apps.get_model("store", "SubjectRow").objects.filter(kind="run")
    for rows in _steps(runs.values_list("pk", "data", last_agent)):
        update(
            "UPDATE store_subject SET agent = %s, data = %s WHERE id = %s",
            [(agent, _with_agent(data, agent), key) for key, data, agent in rows if agent],
        )


def _with_agent(data: str, agent: str) -> str:
    subject = codec.SUBJECT.load(data)
    subject.agent = agent
    return codec.SUBJECT.dump(subject)


def _steps(rows: models.QuerySet[Any, Any]) -> Iterator[list[Any]]:
    rest = rows = rows.order_by("pk")
    while step := list(rest[:ROWS_PER_STEP]):
        yield step
        rest = rows.filter(pk__gt=step[-1][0])


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0010_hold_messages"),
    ]

    operations = [
        migrations.AddField(
            model_name="holdrow",
            name="call",
            field=models.TextField(db_default="", help_text="The action's name."),
        ),
        migrations.AddField(model_name="holdrow", name="rule", field=models.TextField(db_default="")),
        migrations.AddField(
            model_name="subjectrow",
            name="agent",
            field=models.TextField(
                db_default="", help_text="Of a run: the one that began its latest action."
            ),
        ),
        migrations.AddField(
            model_name="triprow",
            name="resumed_by",
            field=models.TextField(db_default="", help_text="Their names, for searching and sorting."),
        ),
        migrations.AddField(
            model_name="triprow",
            name="sentence",
            field=models.TextField(db_default="", help_text="What happened, for searching and sorting."),
        ),
        migrations.AddIndex(
            model_name="actionrow",
            index=models.Index(
                condition=models.Q(("kind", "handoff")), fields=["fleet", "run", "at"], name="action_ledger"
            ),
        ),
        migrations.RunPython(fill_columns, migrations.RunPython.noop),
    ]
