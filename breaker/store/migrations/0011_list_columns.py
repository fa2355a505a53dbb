from django.db import migrations, models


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
    ]
