"""Makes an agent's text safe to post, whichever markup the service on the other end speaks.

Escapes differ by service, and several services have none for mentions. So the characters that start a
mention, a link or markup are swapped for their full-width twins, which read the same and do nothing.
"""

import re
import unicodedata

_FULL_WIDTH = 0xFEE0  # the distance from an ASCII character to its twin
_ACTIVE = re.compile(
    r"[@#<>\[\]{}&`*~|\\]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # within a word it is no emphasis, and tool names are full of them
    r"|/(?=/)|(?<=/)/|(?<=www)\."
    r"|(?<=[^\W\d]{2})/",  # a host with a path is a link even with no scheme
    re.IGNORECASE,
)


def escaped(text: str, longest: int = 200) -> str:
    """One line of at most `longest` bytes, since that is how services count."""
    # Category C holds control characters, invisible ones and those that turn the text's direction.
    visible = "".join(" " if unicodedata.category(one)[0] == "C" else one for one in text[: 4 * longest])
    line = _ACTIVE.sub(lambda found: chr(ord(found[0]) + _FULL_WIDTH), " ".join(visible.split()))
    encoded = line.encode()
    return line if len(encoded) <= longest else encoded[: longest - 3].decode(errors="ignore") + "…"
