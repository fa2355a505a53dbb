import csv
import hmac
import io
import json
import re

import pytest
from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.cache import cache
from django.utils import timezone

from breaker.engine.commands import SYSTEM, Actor
from breaker.store import audit, spreadsheets
from breaker.store.audit import background_check
from breaker.store.models import AuditEntry
from dashboard import exports, paging
from dashboard.views import audit as views


@pytest.fixture
def viewer(client_as):
    return client_as("viewer")


def log(count):
    for _ in range(count):
        audit.record("would_trip", SYSTEM, fleet="shop", subject="agent:bot")


def numbers(response):
    return [entry.row.number for entry in response.context["entries"]]


@async_to_sync
async def chunks(response):
    assert response.is_async, "Django would gather a synchronous stream in memory"
    return [chunk.decode() async for chunk in response.streaming_content]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", [3, 2, 1]),
        ("fleet=+Shop", [2, 1]),
        ("kind=killed", [2]),
        ("subject=Agent:+Billing", [1]),
        ("subject=billing", [2, 1]),
        ("actor=ANA", [2]),
        ("since=TODAY&until=TODAY", [3, 2, 1]),
        ("since=9999-12-31", []),
        ("until=0001-01-01", []),
        ("before=3", [2, 1]),
        (f"before={10**30}", [3, 2, 1]),
    ],
)
def test_filters(viewer, query, found):
    day = timezone.now().date()
    audit.record("tripped", SYSTEM, fleet="shop", subject="agent:billing")
    audit.record("killed", Actor("ana"), fleet="shop", subject="target:billing")
    audit.record("user_created", SYSTEM)
    query = query.replace("=TODAY&", f"={day}&").replace("TODAY", str(timezone.now().date()))

    assert numbers(viewer.get(f"/audit/?{query}")) == found


@pytest.mark.parametrize("query", ["since=soon", "kind=nope", "subject=pet:cat", "actor=%00"])
def test_a_bad_filter_is_named_and_exports_nothing(viewer, query):
    log(1)
    for path in ("/audit/", "/audit/export.csv"):
        response = viewer.get(f"{path}?{query}")
        assert (response.status_code, numbers(response)) == (400, [])
        assert 'class="errorlist"' in response.text


def test_paging_keeps_the_filter_and_misses_nothing(viewer):
    log(paging.SIZE + 2)
    first = viewer.get("/audit/?kind=would_trip")
    [older] = re.findall(r'href="(\?kind=would_trip&amp;before=\d+)"', first.text)

    second = viewer.get(f"/audit/{older.replace('&amp;', '&')}")

    assert numbers(first) + numbers(second) == list(range(paging.SIZE + 2, 0, -1))


@pytest.mark.parametrize("damage", [{"actor": "eve"}, {"text": "{"}, {"text": "[]"}, {"trip": "/"}])
def test_a_changed_entry_is_shown_marked_and_exported(viewer, damage):
    log(3)
    AuditEntry.objects.filter(number=2).update(**damage)

    page = viewer.get("/audit/").text

    assert "Chain broken" in page and "Entry 2 was changed" in page
    assert page.count("This entry was changed") == 1
    lines = map(json.loads, "".join(chunks(viewer.get("/audit/export.jsonl"))).splitlines())
    rows = csv.DictReader(io.StringIO("".join(chunks(viewer.get("/audit/export.csv")))))
    listed = reversed(viewer.get("/api/v1/audit").json()["results"])
    for records in (lines, rows, listed):  # the fourth entry is the alarm
        assert [bool(record.get("problem")) for record in records] == [False, True, False, False]


@pytest.mark.parametrize("path", ["/audit/", "/audit/export.csv", "/api/v1/audit"])
def test_old_damage_raises_one_alarm_as_soon_as_it_is_shown(viewer, monkeypatch, path):
    monkeypatch.setattr(background_check, "NEWEST", 2)
    log(9)
    background_check.advance()
    AuditEntry.objects.filter(number=2).update(actor="eve")
    unseen = viewer.get("/audit/?kind=killed").text
    assert "Chain intact" not in unseen and "newest 2 of 9 were checked just now" in unseen

    for _ in range(2):
        response = viewer.get(path)
        assert "was changed" in ("".join(chunks(response)) if response.streaming else response.text)
        assert AuditEntry.objects.filter(kind="audit_broken").count() == 1
        background_check.advance()

    assert "Entry 2 was changed" in viewer.get("/audit/?kind=killed").text


def test_an_entry_that_was_taken_out_shows_at_the_one_after_it(viewer, monkeypatch):
    monkeypatch.setattr(background_check, "NEWEST", 2)
    log(9)
    AuditEntry.objects.filter(number=2).delete()

    assert "Entry 3 comes after an entry that is missing" in viewer.get("/audit/").text


def test_a_resume_by_two_people_shows_both_with_their_reasons(viewer):
    people = [{"actor": "ana", "reason": "fixed"}, {"actor": "ben", "reason": "checked"}]
    audit.record("reauthorized", Actor("ben"), fleet="shop", reason="checked", approved_by=people)

    page = viewer.get("/audit/").text

    assert "<strong>ana</strong> and <strong>ben</strong>" in page
    assert "ana: “fixed”" in page and "ben: “checked”" in page


def test_entries_under_an_earlier_key_are_not_said_to_be_checked(client_as, settings):
    log(2)
    settings.BREAKER_AUDIT_KEY = "a replacement for the lost one"
    audit.adopt_key(SYSTEM, "lost")

    page = client_as("viewer").get("/audit/").text

    assert "For 2 that another key signed, only the links" in page
    assert (
        page.count("This entry was signed with an earlier key") == 2 and not background_check.state().problem
    )


def test_a_cut_tail_shows(viewer):
    log(3)
    AuditEntry.objects.filter(number=3).delete()

    assert "tail was cut" in viewer.get("/audit/").text


def test_the_background_check_finds_old_damage_that_a_page_view_does_not_reach(viewer, monkeypatch):
    monkeypatch.setattr(background_check, "NEWEST", 2)
    monkeypatch.setattr(background_check, "STRIDE", 3)
    log(12)
    AuditEntry.objects.filter(number=5).delete()

    background_check.advance()
    assert "has not ended yet" in viewer.get("/audit/?before=5").text
    for _ in range(5):
        background_check.advance()

    assert "Entry 5 is missing" in viewer.get("/audit/").text
    assert AuditEntry.objects.filter(kind="audit_broken").count() == 1


def test_the_background_check_rests_after_a_clean_round_and_ignores_an_unsigned_position(db, monkeypatch):
    monkeypatch.setattr(background_check, "STRIDE", 3)
    log(6)
    for _ in range(3):
        background_check.advance()
    ended = background_check.state()
    background_check.advance()
    assert ended.ended_at and not ended.problem and background_check.state() == ended

    cache.set("audit-patrol", {"number": 6})
    assert background_check.state() == background_check.Progress()


def test_an_export_comes_in_batches_and_can_be_verified_with_the_key(viewer, monkeypatch):
    monkeypatch.setattr(views, "EXPORT_BATCH", 2)
    log(3)
    audit.record("killed", SYSTEM, reason='é "so"\n\u2028')
    response = viewer.get("/audit/export.jsonl")
    log(1)  # too late for it

    parts = list(filter(None, chunks(response)))

    exported = [json.loads(line) for line in "".join(parts).splitlines()]
    assert (len(parts), [record["number"] for record in exported]) == (2, [1, 2, 3, 4])
    for record in exported:
        mac = record.pop("mac")
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        assert hmac.new(settings.BREAKER_AUDIT_KEY.encode(), text.encode(), "sha256").hexdigest() == mac


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "＝1", "a;=1", 'a;"=1', "a\r\n=1"]
)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_it(text, delimiter):
    entry = AuditEntry(text=json.dumps({"actor": text, "reason": text, "data": {"detail": text}}))

    rows = csv.reader(
        io.StringIO(exports.as_csv([exports.record_of(entry)]), newline=""), delimiter=delimiter
    )

    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@＝"))]


def test_ordinary_text_is_left_alone_and_a_long_cell_is_cut():
    assert spreadsheets.cell("costs -5, a=b") == "costs -5, a=b"
    assert len(spreadsheets.cell("x" * 50_000)) < 32_767
