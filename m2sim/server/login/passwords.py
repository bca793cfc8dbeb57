"""Salted scrypt hashes. Each holds its own costs, so these can rise without breaking old ones."""

import hashlib
import hmac
import secrets

_COSTS = (1 << 14, 8, 1)  # n, r and p: 16 MB of memory
_SALT_BYTES = 16


def hash_password(password: str) -> str:
    return _hash(password, secrets.token_bytes(_SALT_BYTES), *_COSTS)


def verify_password(password: str, stored: str) -> bool:
    """Nothing matches a malformed hash."""
    try:
        _, n, r, p, salt, _ = stored.split("$")
        expected = _hash(password, bytes.fromhex(salt), int(n), int(r), int(p))
        return hmac.compare_digest(expected, stored)
    except (ValueError, TypeError):
        return False


def _hash(password: str, salt: bytes, n: int, r: int, p: int) -> str:
    digest = hashlib.scrypt(password.encode(), salt=salt, n=n, r=r, p=p, dklen=32)
    return f"scrypt${n}${r}${p}${salt.hex()}${digest.hex()}"
