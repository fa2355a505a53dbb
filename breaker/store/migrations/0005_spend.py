import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0004_clock_jumps"),
    ]

    operations = [
        migrations.AddField(
            model_name="subjectrow",
            name="actions",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="subjectrow",
            name="errors",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="subjectrow",
            name="spend",
            field=models.FloatField(db_default=0, help_text="Only for sorting. `data` has the exact figure."),
        ),
        migrations.CreateModel(
            name="RefusalTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "key",
                    models.CharField(
                        help_text="A digest of the text columns, which are too long to index.", max_length=32
                    ),
                ),
                ("dollars", models.BigIntegerField()),
                (
                    "nanodollars",
                    models.BigIntegerField(help_text="Added to `dollars`. It may exceed a dollar."),
                ),
                ("reason", models.TextField()),
                ("rule", models.TextField()),
                ("asks", models.BigIntegerField()),
                (
                    "fleet",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.fleet",
                    ),
                ),
            ],
            options={
                "db_table": "store_refusal_total",
                "constraints": [
                    models.UniqueConstraint(fields=("fleet", "day", "key"), name="refusal_total_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="RunCost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "key",
                    models.CharField(
                        help_text="A digest of the text columns, which are too long to index.", max_length=32
                    ),
                ),
                ("dollars", models.BigIntegerField()),
                (
                    "nanodollars",
                    models.BigIntegerField(help_text="Added to `dollars`. It may exceed a dollar."),
                ),
                ("run", models.TextField()),
                ("agent", models.TextField()),
                ("model", models.TextField()),
                ("action", models.TextField()),
                ("labels", models.TextField(help_text="A line of KEY:VALUE each, between newlines.")),
                (
                    "fleet",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.fleet",
                    ),
                ),
            ],
            options={
                "db_table": "store_run_cost",
                "constraints": [
                    models.UniqueConstraint(fields=("fleet", "day", "run", "key"), name="run_cost_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="SpendTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "key",
                    models.CharField(
                        help_text="A digest of the text columns, which are too long to index.", max_length=32
                    ),
                ),
                ("dollars", models.BigIntegerField()),
                (
                    "nanodollars",
                    models.BigIntegerField(help_text="Added to `dollars`. It may exceed a dollar."),
                ),
                ("label", models.TextField()),
                ("value", models.TextField(help_text="The label's value.")),
                ("agent", models.TextField()),
                ("model", models.TextField()),
                ("action", models.TextField()),
                ("estimated", models.BooleanField()),
                ("actions", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("input", models.BigIntegerField()),
                ("cached", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                (
                    "fleet",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.fleet",
                    ),
                ),
            ],
            options={
                "db_table": "store_spend",
                "constraints": [
                    models.UniqueConstraint(fields=("fleet", "label", "day", "key"), name="spend_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="SpendValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "name",
                    models.TextField(
                        help_text='"agent", "model", "action", "labels.KEY", or "labels" for the keys.'
                    ),
                ),
                ("value", models.TextField()),
                (
                    "fleet",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="store.fleet",
                    ),
                ),
            ],
            options={
                "db_table": "store_spend_value",
                "constraints": [
                    models.UniqueConstraint(fields=("fleet", "day", "name", "value"), name="spend_value")
                ],
            },
        ),
    ]
