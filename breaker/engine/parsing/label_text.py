"""Labels as people type them: `customer=acme, team=red`."""

from breaker.engine.errors import Invalid
from breaker.engine.parsing.requests import parse_labels
from breaker.engine.wording import quoted


def parse_label_text(text: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if not (key and value):
            raise Invalid(f"Write each label as KEY=VALUE, not {quoted(pair.strip())}.", field="labels")
        if labels.setdefault(key.lower(), value) != value:
            raise Invalid(f"The label {quoted(key)} is given twice.", field="labels")
    return parse_labels(labels)
