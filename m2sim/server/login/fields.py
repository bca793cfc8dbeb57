"""What may stand in a name or a password. The sizes are those of the stock client's records."""

MAX_ACCOUNT_BYTES = 10
MAX_PASSWORD_BYTES = 10
MIN_CHANGED_PASSWORD_BYTES = 3  # the original asks this only of a change
MIN_CHARACTER_BYTES, MAX_CHARACTER_BYTES = 3, 14
CHARACTERS_PER_ACCOUNT = 2  # the stock client shows no more


def is_account(text: str) -> bool:
    return _fits(text, 1, MAX_ACCOUNT_BYTES) and " " not in text


def is_password(text: str, least_bytes: int = 1) -> bool:
    return _fits(text, least_bytes, MAX_PASSWORD_BYTES)


def is_character(text: str) -> bool:
    return _fits(text, MIN_CHARACTER_BYTES, MAX_CHARACTER_BYTES) and text.isalnum()


def _fits(text: str, least_bytes: int, most_bytes: int) -> bool:
    try:
        size = len(text.encode("gbk"))
    except UnicodeEncodeError:  # also U+FFFD, which stands for bytes that were not GBK
        return False
    return least_bytes <= size <= most_bytes and text.isprintable() and "/" not in text
