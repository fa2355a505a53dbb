"""The console says when spans arrive and none can be read."""

from breaker.store import span_notes
from breaker.store.warnings import about_fleets
from tests.otlp.helpers import CHAT, export, send, span
from tests.support.console import PHONE, Console
from tests.support.stored import StoredFleet


def test_the_notice_shows_until_a_span_is_read(own_server, browser):
    fleet = own_server.fleet()
    send(fleet, export(span(1, {"llm.tokens": 5}))).expect(200)
    with browser.new_context(viewport=PHONE) as context:
        console = Console(context, own_server)
        console.sign_in(own_server.admin)
        console.go("/").sees("but none could be read, so they count nothing. None of them is a model call")
        console.check()

        send(fleet, export(span(2, CHAT))).expect(200)
        console.go("/").does_not_see("none could be read")

        send(own_server.fleet(), b"{").expect(400)
        console.go("/").sees("count nothing. The body is not an OTLP trace export")


def test_the_notice_names_only_the_fleets_that_were_asked_about(db, django_assert_num_queries):
    mine, fine, theirs = (StoredFleet(name=name).row for name in ("mine", "fine", "theirs"))
    for fleet in (mine, fine, theirs):
        span_notes.note(fleet.id, f"Trouble in {fleet}.")
    span_notes.note(fine.id, None)

    with django_assert_num_queries(2):
        assert span_notes.unreadable([mine, fine]) == {mine: "Trouble in mine."}
    [notice] = [one for one in about_fleets([mine, fine]) if one.code == "spans_unread"]
    assert "arrive in mine, but" in notice.text
