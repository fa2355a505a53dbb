from datetime import UTC, datetime

import pytest
from django.db.models import Value
from django.db.models.functions import Replace

from breaker.engine.commands import Actor
from breaker.store import audit
from breaker.store.audit import verify
from breaker.store.models import AuditEntry, Installation


@pytest.fixture
def entries(db):
    for number in range(1, 6):
        audit.record("released", Actor("ana"), fleet="main", subject="fleet", reason=f"reason {number} ✓")
    return list(AuditEntry.objects.order_by("number"))


def test_an_untouched_chain_gives_its_head(entries):
    assert verify.verify() == verify.verify(entries[1].mac) == verify.Verification(5, entries[-1].mac)


@pytest.mark.parametrize(
    "change",
    [
        {"text": Replace("text", Value("reason 3"), Value("another"))},
        {"mac": "é" * 64},
        {"actor": "ben"},
        {"kind": "killed"},
        {"subject": "agent:bot"},
        {"fleet": "other"},
        {"trip": "t"},
        {"key_id": "0"},
        {"at": datetime(2020, 1, 1, tzinfo=UTC)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_edit_names_the_first_bad_entry(entries, change):
    AuditEntry.objects.filter(number=3).update(**change)

    result = verify.verify()

    assert (result.ok, result.number) == (False, 2)
    assert result.problem.startswith("entry 3 ")


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_deleted_entry_is_missed(entries, number):
    AuditEntry.objects.filter(number=number).delete()

    assert verify.verify().problem.startswith(f"entry {number} is missing")


def test_a_tail_cut_with_care_shows_against_a_head_kept_elsewhere(entries):
    AuditEntry.objects.filter(number__gt=3).delete()
    Installation.objects.update(audit_number=3, audit_head=entries[2].mac)

    assert verify.verify().ok
    assert "cut" in verify.verify(entries[4].mac).problem


def test_a_chain_made_with_another_key_is_no_good(entries, settings):
    settings.BREAKER_AUDIT_KEY = "another key"

    assert verify.verify().problem == "entry 1 was signed with another key"
