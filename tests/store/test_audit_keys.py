import pytest

from breaker.engine.commands import Actor
from breaker.engine.errors import Invalid
from breaker.store import audit
from breaker.store.audit import verify
from breaker.store.models import AuditEntry

ANA = Actor("ana")


@pytest.fixture
def sign(db, settings):
    """Logs one entry with each of the keys, and leaves the last in use."""

    def sign(keys):
        for key in keys:
            settings.BREAKER_AUDIT_KEY = key
            audit.record("killed", ANA)

    return sign


def test_a_stray_entry_does_not_change_whose_log_it_is(sign):
    sign("aab")
    assert audit.log_key_id() != audit.key_id()

    sign("a")
    assert audit.log_key_id() == audit.key_id()


def test_a_key_that_replaces_a_lost_one_takes_the_log_over(sign):
    sign("aab")

    assert audit.adopt_key(ANA, "lost") == [[1, 2]]
    assert audit.log_key_id() == audit.key_id()
    assert (verify.verify().problem, verify.verify().unchecked) == ("", 2)


def test_only_what_another_key_had_signed_by_then_is_accepted(sign):
    sign("abbaca")
    assert audit.adopt_key(ANA, "laptops") == [[2, 3], [5, 5]]
    assert verify.verify().ok

    sign("ba")

    assert verify.verify().problem == "entry 8 was signed with another key"


@pytest.mark.parametrize(
    ("number", "change", "first_bad"),
    [
        (1, {"key_id": "b", "text": '{"previous": ""}'}, 1),
        (2, {"mac": "0"}, 3),
        (2, {"text": "["}, 2),
        (4, {"text": '{"data": {"unchecked": [[1, 4]]}}'}, 2),
    ],
    ids=["passed-off-as-foreign", "unlinked", "ruined", "adoption-widened"],
)
def test_an_adoption_hides_no_other_tampering(sign, number, change, first_bad):
    sign("aba")
    audit.adopt_key(ANA, "a laptop")

    AuditEntry.objects.filter(number=number).update(**change)

    assert verify.verify().problem.startswith(f"entry {first_bad} ")


def test_adopting_needs_a_reason_and_something_to_accept(sign):
    sign("a")

    with pytest.raises(Invalid, match="reason"):
        audit.adopt_key(ANA, " ")
    assert (audit.adopt_key(ANA, "in case"), AuditEntry.objects.count()) == ([], 1)
