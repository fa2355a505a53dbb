from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0012_spend_summary"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="subjectrow",
            index=models.Index(
                condition=models.Q(("near_at__isnull", False)),
                fields=["fleet", "near_at"],
                name="subject_fleet_near",
            ),
        ),
    ]
