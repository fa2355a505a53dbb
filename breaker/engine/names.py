"""Names and subjects, cleaned in one place so that a stop and an ask always spell them alike."""

import random
import re
import unicodedata

from breaker.engine.clock import Instant
from breaker.engine.errors import Invalid

FLEET = "fleet"
LONGEST_NAME = 200

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SUBJECT_FORMS = "fleet, agent:NAME, run:ID, action:NAME, target:NAME or labels.KEY:VALUE"


def clean_name(text: str, field: str) -> str:
    name = text.strip()
    if not name.isascii() and len(name) <= 4 * LONGEST_NAME:
        name = unicodedata.normalize("NFC", name)  # "é" is one name however a keyboard composed it
    if not name:
        raise Invalid(f"{field} must not be empty.", field=field)
    if len(name) > LONGEST_NAME:
        raise Invalid(f"{field} is longer than {LONGEST_NAME} characters.", field=field)
    if not name.isprintable() and _UNPRINTABLE.search(name):
        raise Invalid(f"{field} must not hold control characters.", field=field)
    return name


def clean_label_key(text: str, field: str) -> str:
    key = clean_name(text, field).lower()
    if ":" in key:
        raise Invalid(f'{field}: a label\'s key must not hold ":".', field=field)
    return key


def clean_subject(text: str, field: str = "subject") -> str:
    """The stored spelling of a subject that a person typed."""
    kind, colon, name = text.partition(":")
    kind = kind.strip().lower()
    if kind == FLEET and not colon:
        return FLEET
    if colon and kind in ("agent", "action"):
        return f"{kind}:{clean_name(name, field).lower()}"
    if colon and kind in ("run", "target"):
        return f"{kind}:{clean_name(name, field)}"
    if colon and kind.startswith("labels."):
        return f"labels.{clean_label_key(kind.removeprefix('labels.'), field)}:{clean_name(name, field)}"
    raise Invalid(f"{field} must be {_SUBJECT_FORMS}.", field=field)


def kind_of(subject: str) -> str:
    """The `per` that counts this subject: "agent" for "agent:billing"."""
    return subject.partition(":")[0]


def subject_name(subject: str) -> str:
    """For people: "billing" for "agent:billing"."""
    return "the whole fleet" if subject == FLEET else subject.partition(":")[2]


def subject_phrase(subject: str) -> str:
    """For people: "agent billing", or "customer acme" for "labels.customer:acme"."""
    name = subject_name(subject)
    return name if subject == FLEET else f"{kind_of(subject).removeprefix('labels.')} {name}"


def new_id(now: Instant) -> str:
    """An id that sorts by time, which keeps its index compact. It is no secret."""
    return f"{now:x}{random.getrandbits(32):08x}"
