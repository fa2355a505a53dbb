import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0011_list_columns"),
    ]

    operations = [
        migrations.CreateModel(
            name="SpendSummary",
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
                ("estimated", models.BooleanField()),
                ("actions", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("input", models.BigIntegerField()),
                ("cached", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
            ],
            options={
                "db_table": "store_spend_summary",
            },
        ),
        migrations.AddIndex(
            model_name="spendtotal",
            index=models.Index(fields=["fleet", "label", "day"], name="spend_day"),
        ),
        migrations.AddField(
            model_name="spendsummary",
            name="fleet",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="store.fleet",
            ),
        ),
        migrations.AddConstraint(
            model_name="spendsummary",
            constraint=models.UniqueConstraint(
                fields=("fleet", "label", "day", "key"), name="spend_summary_key"
            ),
        ),
    ]
