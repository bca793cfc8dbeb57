"""The slow work that an exchange asks of the account service, and how it can fail."""

from dataclasses import dataclass, field
from enum import Enum

from m2sim.storage.database import AccountRow, CharacterRow


class LoginFailure(Enum):
    """Each is a name among the refusals in /metrics, and the code that the client usually gets."""

    OUT_OF_ORDER = "login_out_of_order", 0
    UNKNOWN_ACCOUNT = "login_unknown_account", 0
    BAD_ACCOUNT = "login_bad_account", 0
    ACCOUNT_TAKEN = "login_name_taken", 0
    REGISTRATION_OFF = "login_registration_off", 0
    NO_MORE_ACCOUNTS = "login_max_accounts", 0
    REGISTERING_TOO_FAST = "login_registration_rate", -2
    WRONG_PASSWORD = "login_password", -1
    LOCKED = "login_locked", -2
    BUSY = "login_busy", -2
    ACCOUNT_STORAGE = "login_storage", -2
    WRONG_CERT = "login_cert", 0
    NO_SUCH_CHARACTER = "login_unknown_character", 0
    CHARACTER_IN_PLAY = "login_character_in_play", 0
    BAD_CHARACTER = "login_bad_character", 0
    NAME_TAKEN = "login_name_taken", 2
    NO_MORE_CHARACTERS = "login_max_characters", 3
    CHARACTER_STORAGE = "login_storage", 4

    def __init__(self, reason: str, code: int) -> None:
        self.reason = reason
        self.code = code


@dataclass(frozen=True)
class CheckPassword:
    account: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class NewAccount:
    account: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class ChangePassword:
    account: str
    password: str = field(repr=False)
    new_password: str = field(repr=False)


@dataclass(frozen=True)
class CreateCharacter:
    row: CharacterRow


@dataclass(frozen=True)
class DeleteCharacter:
    row: CharacterRow


AccountRequest = CheckPassword | NewAccount | ChangePassword
Request = AccountRequest | CreateCharacter | DeleteCharacter
Result = LoginFailure | AccountRow | CharacterRow  # on success, the row that was served
