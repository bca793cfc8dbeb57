"""Whatever a playing client sends, other than actions. Unknown messages are ignored."""

from collections.abc import Callable

from m2sim.protocol import CM, Message
from m2sim.protocol.dialects import Dialect
from m2sim.server.dispatcher import Dispatcher
from m2sim.server.encoder import Encoder
from m2sim.server.session import Session
from m2sim.server.sessions import Sessions
from m2sim.world.chat import NOT_ONLINE, WHICH_NAME
from m2sim.world.chat_syntax import WHISPER, read_whisper, split_mark
from m2sim.world.commands import OpenDoor, Say
from m2sim.world.events import Told


class PlayerMessages:
    def __init__(
        self, dispatcher: Dispatcher, sessions: Sessions, dialect: Dialect, encoder: Encoder
    ) -> None:
        self.on_told: list[Callable[[Told], None]] = []  # for answers that bypass the world
        self._dispatcher = dispatcher
        self._sessions = sessions
        self._dialect = dialect
        self._encoder = encoder
        # Hears each line first, and says whether it has dealt with it.
        self.gm_commands: Callable[[Session, str], bool] = lambda session, line: False

    def tell(self, session: Session, text: str, *, is_refusal: bool = False) -> None:
        self._encoder.send(told := Told(session.player_id, text, is_refusal))
        for observer in self.on_told:
            observer(told)

    def handle(self, session: Session, message: Message) -> None:
        player_id = session.player_id
        match message.ident:
            case CM.OPENDOOR:
                self._dispatcher.run(OpenDoor(player_id, message.param, message.tag))
            case CM.SAY if text := self._dialect.decode_text(message.body):
                if refusal := self._misdirection(text):
                    self.tell(session, refusal, is_refusal=True)
                elif not self.gm_commands(session, text):
                    self._dispatcher.run(Say(player_id, text))
            case CM.QUERYUSERNAME:
                actor = self._dispatcher.world.query.actor_seen_by(player_id, message.recog)
                self._encoder.send_name(session, message, actor)
            case CM.WANTMINIMAP if player := self._dispatcher.world.query.player(player_id):
                self._encoder.send_minimap(session, player.map)
            case CM.SOFTCLOSE:
                self._sessions.close(session)

    def _misdirection(self, line: str) -> str | None:
        """Refuses a whisper that may be for a stored character, of whom the world knows nothing."""
        mark, rest = split_mark(line)
        if mark != WHISPER:
            return None
        name, _, other_names = read_whisper(rest)
        key_of, language = self._sessions.directory.key_of, self._sessions.language
        if other := next(filter(key_of, other_names), None):
            return WHICH_NAME(language, name=other)
        # While a twin is away, its name finds the other one in the world: see `names.keys_of`.
        player = self._dispatcher.world.query.player_named(name)
        listener = self._sessions.of_player(player.id) if player else None
        if listener and listener.character and key_of(name) not in (None, listener.character.key):
            return NOT_ONLINE(language, name=name)
        return None
