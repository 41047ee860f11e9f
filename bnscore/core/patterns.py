"""A piece of regular expression that the graph grammars share."""

NEVER = "(?!)"


def run_of(alternatives: str, repeat: str = "*") -> str:
    """As many as there are, with no backtracking.

    Before Python 3.11.5, such a run kept what its last, failed turn had consumed. An alternative
    that fails at once takes it back.
    """
    return f"(?:{alternatives}|{NEVER}){repeat}+"
