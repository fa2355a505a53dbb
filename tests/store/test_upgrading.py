"""The backfill writes what the ledger would have written."""

from breaker.store import upgrading
from breaker.store.models import RunCost, SpendSummary, SpendTotal, SpendValue, SubjectRow, TripRow
from tests.support.stored import StoredFleet

TOTALS = (SpendTotal, SpendSummary, RunCost, SpendValue)


def rows():
    return {
        model: sorted(str(row | {"id": None}) for row in model.objects.values())
        for model in (*TOTALS, SubjectRow, TripRow)
    }


def forget_what_release_1_lacked(fleet):
    for model in TOTALS:
        model.objects.filter(fleet=fleet.row).delete()
    subjects = SubjectRow.objects.filter(fleet=fleet.row)
    for row in subjects:
        data = row.data.replace(f',"agent":"{row.agent}"', "")
        subjects.filter(pk=row.pk).update(data=data, agent="", actions=0, errors=0, spend=0)
    TripRow.objects.filter(fleet=fleet.row).update(sentence="")


def test_the_backfill_fills_fleets_that_have_no_totals_and_no_others(db, monkeypatch):
    monkeypatch.setattr(upgrading, "ROWS_PER_STEP", 2)
    rule = "name: errors, signal: errors, per: run, limit: 1"
    old, new = (StoredFleet(rule, name=name, timezone="Pacific/Kiritimati") for name in ("old", "new"))
    for fleet in (old, new):
        for step in range(9):
            call = {"run": f"run-{step % 3}", "labels": {"customer": f"customer-{step % 2}"}}
            fleet.report(f"agent-{step % 4}", **call, cost="0.01", outcome="error")
        fleet.ask(cost=5)
    expected = rows()
    forget_what_release_1_lacked(old)
    assert all(rows()[model] != expected[model] for model in expected)

    upgrading.backfill()

    assert rows() == expected
