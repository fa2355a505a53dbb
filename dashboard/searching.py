"""Finds rows by the words that they show."""

from collections.abc import Mapping, Sequence

from django.db.models import Q

MOST_WORDS = 40  # the rest are ignored, which only finds more


def showing(words: str, fields: Sequence[str], labels: Mapping[str, Q]) -> Q:
    """Each word is part of one of the `fields`, or a whole word of a label that the row is shown with."""
    found = Q()
    for word in words.split()[:MOST_WORDS]:
        in_fields = [Q(**{f"{field}__icontains": word}) for field in fields]
        in_labels = [shown for label, shown in labels.items() if _bare(word) in map(_bare, label.split())]
        found &= Q.create([*in_fields, *in_labels], Q.OR)
    return found


def _bare(word: str) -> str:
    return word.strip(",").lower()
