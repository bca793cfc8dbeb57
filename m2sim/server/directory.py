"""Who may enter the world, and where they left off."""

from collections import OrderedDict
from typing import NamedTuple, Protocol

from m2sim.definitions import Place
from m2sim.names import name_key
from m2sim.protocol.records import LoginLine


class Character(NamedTuple):
    name: str
    sex: int = 0
    hair: int = 0
    place: Place | None = None  # None: a start point
    job: int = 0
    key: str = ""  # as in `Join`
    is_certified: bool = False  # a cert has shown that the login's account owns it


class CharacterDirectory(Protocol):
    """Called inside ticks, so no method may wait."""

    def admit(self, login: LoginLine, address: str) -> Character:
        """Raises Dismissal."""

    def key_of(self, name: str) -> str | None:
        """That of the character which is remembered under this name, online or not."""

    def is_owned(self, name: str) -> bool:
        """Whether it is an account's, so that no guest can play it."""

    def displaced(self, name: str, place: Place) -> None:
        """The character has entered at `place`, which is not on the map where it left off."""

    def remember(self, name: str, place: Place) -> None: ...


class GuestDirectory:
    """Admits any name, and remembers in memory where the latest to leave were."""

    MAX_REMEMBERED = 10_000

    def __init__(self) -> None:
        self._places: OrderedDict[str, Place] = OrderedDict()

    def admit(self, login: LoginLine, address: str) -> Character:
        key = name_key(login.character)
        return Character(login.character, place=self._places.get(key), key=key)

    def key_of(self, name: str) -> str | None:
        key = name_key(name)
        return key if key in self._places else None

    def is_owned(self, name: str) -> bool:
        return False

    def displaced(self, name: str, place: Place) -> None:
        """A world does not change while it runs, so the old place is worth nothing."""

    def remember(self, name: str, place: Place) -> None:
        self._places[name_key(name)] = place
        self._places.move_to_end(name_key(name))
        if len(self._places) > self.MAX_REMEMBERED:
            self._places.popitem(last=False)
