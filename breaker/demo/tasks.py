"""One run of each kind of work, as it should go and as it goes wrong. The runaways never end."""

from collections.abc import Iterator
from itertools import count, cycle
from random import Random

from breaker.demo.steps import MINI, OPUS, SONNET, Step, hand_off, think, tool

CUSTOMERS = ("acme", "globex", "initech", "northwind", "contoso", "fabrikam")
TOPICS = ("reset password", "invoice address", "export to CSV", "seat limit", "SSO setup", "late delivery")
OBJECTIONS = ("The rollback step is unclear", "Say who owns the cut-over", "The estimate needs a source")


def triage(dice: Random) -> Iterator[Step]:
    ticket, topic = dice.randint(48_000, 52_000), dice.choice(TOPICS)
    labels = {"customer": dice.choice(CUSTOMERS)}
    yield tool("read_ticket", "zendesk", {"ticket": ticket}, {"subject": topic}, labels=labels)
    yield think(dice, "classify", MINI, 1_400, labels=labels)
    if dice.random() < 0.08:
        yield tool("search_help", "algolia", {"query": topic}, error="Timed out after 2 s", labels=labels)
    yield tool("search_help", "algolia", {"query": topic}, {"hits": dice.randint(1, 9)}, labels=labels)
    yield think(dice, "draft_reply", SONNET, 2_200, labels=labels)


def refund(dice: Random) -> Iterator[Step]:
    order, amount = dice.randint(700_000, 799_999), dice.randint(12, 38)
    yield tool("read_order", "shopify", {"order": order}, {"total": amount, "status": "returned"})
    yield think(dice, "check_terms", SONNET, 2_600)
    yield tool("refund", "stripe", {"order": order}, {"refunded": amount}, amounts={"refund": amount})


def sync_invoice(dice: Random) -> Iterator[Step]:
    invoice = f"INV-{dice.randint(20_000, 29_999)}"
    yield tool("read_invoice", "stripe", {"invoice": invoice}, {"amount_due": dice.randint(40, 900)})
    yield think(dice, "match_accounts", MINI, 1_800)
    yield tool("post_invoice", "netsuite", {"invoice": invoice}, {"posted": invoice})


def retry_for_ever(dice: Random) -> Iterator[Step]:
    args = {"invoice": f"INV-{dice.randint(20_000, 29_999)}"}
    for attempt in count(1):
        error = "503 Service Unavailable: account is in maintenance"
        yield tool("post_invoice", "netsuite", args, error=error, attempt=attempt)
        yield think(dice, "plan_next_step", MINI, 1_800 + 300 * attempt, seconds=0.7)


def check_bill(dice: Random) -> Iterator[Step]:
    bill = f"BILL-{dice.randint(3_000, 3_999)}"
    yield tool("read_bill", "netsuite", {"bill": bill}, {"amount_due": dice.randint(200, 9_000)})
    yield think(dice, "match_order", MINI, 1_600)


def pay_by_wire(dice: Random) -> Iterator[Step]:
    """Not a runaway: every wire waits for a person."""
    yield from check_bill(dice)
    wire = {
        "payee": f"{dice.choice(CUSTOMERS).title()} Supplies",
        "account": f"000{dice.randint(100_000, 999_999)}",
        "amount": dice.randint(40, 190) * 100,
        "currency": "USD",
        "memo": "New bank details, from the supplier's e-mail",
    }
    yield tool("send_wire", "bank", wire, {"sent": True})


def send_reminder(dice: Random) -> Iterator[Step]:
    yield think(dice, "write_email", MINI, 900)
    yield _email(dice, "Your trial ends on Friday", seconds=0.8)


def flood(dice: Random) -> Iterator[Step]:
    while True:
        yield _email(dice, "We miss you, {first_name}!", seconds=0.6)


def analyse(dice: Random) -> Iterator[Step]:
    yield _filing(dice, dice.randint(1, 40))
    yield think(dice, "analyse", SONNET, 5_000)


def burn_budget(dice: Random) -> Iterator[Step]:
    """Every page stays in the prompt, so each call costs more than the last."""
    for page in count(1):
        tokens = min(30_000 + 15_000 * page, 176_000)
        yield _filing(dice, page)
        yield think(dice, "analyse", OPUS, tokens, seconds=1.2, context=tokens / 200_000)


def summarize(dice: Random) -> Iterator[Step]:
    paper = f"2604.{dice.randint(10_000, 19_999)}"
    yield tool("read_paper", "arxiv.org", {"id": paper}, {"pages": dice.randint(6, 40)})
    yield think(dice, "summarize", MINI, 14_000, seconds=2.5)
    yield tool("save_note", "notion", {"title": paper}, {"saved": paper})


def plan(dice: Random) -> Iterator[Step]:
    yield think(dice, "draft_plan", SONNET, 3_000)
    yield hand_off("planner", "reviewer", "Please review the plan")
    yield think(dice, "review_plan", SONNET, 3_400, agent="reviewer")
    yield tool("save_note", "notion", {"title": "Approved plan"}, {"saved": True}, agent="reviewer")


def ping_pong(dice: Random) -> Iterator[Step]:
    for draft, objection in enumerate(cycle(OBJECTIONS), 1):
        yield think(dice, "draft_plan", SONNET, 3_000 + 900 * draft)
        yield hand_off("planner", "reviewer", f"Draft {draft} is ready for review")
        yield think(dice, "review_plan", SONNET, 3_400 + 900 * draft, agent="reviewer")
        yield hand_off("reviewer", "planner", f"{objection} in draft {draft}")


def _email(dice: Random, subject: str, seconds: float) -> Step:
    args = {"to": f"user{dice.randint(1_000, 99_999)}@example.com", "subject": subject}
    return tool("send_email", "sendgrid", args, {"queued": True}, seconds=seconds)


def _filing(dice: Random, page: int) -> Step:
    result = {"page": page, "words": dice.randint(7_000, 12_000)}
    return tool("read_filing", "sec.gov", {"form": "10-K", "page": page}, result)
