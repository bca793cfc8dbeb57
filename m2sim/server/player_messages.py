"""Whatever a playing client sends, other than actions. Unknown messages are ignored."""

from collections.abc import Callable

from m2sim.protocol import CM, Dialect, Message
from m2sim.server.dispatcher import Dispatcher
from m2sim.server.encoder import Encoder
from m2sim.server.session import Session
from m2sim.server.sessions import Sessions
from m2sim.world.commands import OpenDoor, Say
from m2sim.world.events import Told


class PlayerMessages:
    def __init__(
        self, dispatcher: Dispatcher, sessions: Sessions, dialect: Dialect, encoder: Encoder
    ) -> None:
        self._dispatcher = dispatcher
        self._sessions = sessions
        self._dialect = dialect
        self._encoder = encoder
        # Hears each line first, and says whether it has dealt with it.
        self.gm_commands: Callable[[Session, str], bool] = lambda session, line: False

    def tell(self, session: Session, text: str, *, is_refusal: bool = False) -> None:
        self._encoder.send(Told(session.player_id, text, is_refusal))

    def handle(self, session: Session, message: Message) -> None:
        player_id = session.player_id
        match message.ident:
            case CM.OPENDOOR:
                self._dispatcher.run(OpenDoor(player_id, message.param, message.tag))
            case CM.SAY if text := self._dialect.decode_text(message.body):
                if not self.gm_commands(session, text):
                    self._dispatcher.run(Say(player_id, text))
            case CM.QUERYUSERNAME:
                actor = self._dispatcher.world.query.actor_seen_by(player_id, message.recog)
                self._encoder.send_name(session, message, actor)
            case CM.WANTMINIMAP if player := self._dispatcher.world.query.player(player_id):
                self._encoder.send_minimap(session, player.map)
            case CM.SOFTCLOSE:
                self._sessions.close(session)
