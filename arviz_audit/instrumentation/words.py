"""Parse long lists of names from whitespace-separated text."""


def parse_names(text: str) -> frozenset[str]:
    return frozenset(text.split())
