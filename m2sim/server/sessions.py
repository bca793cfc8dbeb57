"""Where sessions begin and end. `session` draws the states.

Whatever ends one (the gate, a kick, a second login, a lost link), it goes through `close`, and its
player leaves the world exactly once.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from m2sim.definitions import Place
from m2sim.dismissal import Dismissal
from m2sim.language import Text
from m2sim.names import MAX_NAME_CHARACTERS
from m2sim.protocol import CM, Dialect, link
from m2sim.protocol.link import GM, MAX_SLOTS, Packet
from m2sim.protocol.records import LoginLine, wants_old_ability
from m2sim.server.directory import Character, CharacterDirectory
from m2sim.server.dispatcher import Dispatcher
from m2sim.server.encoder import Encoder
from m2sim.server.event_log import log_login
from m2sim.server.links import GateLink
from m2sim.server.output import Output
from m2sim.server.session import Session, SessionState
from m2sim.world.commands import Command, Join, Leave, Refused
from m2sim.world.events import Accused, Answered, Crashed, Entered, Event, Left, Replaced

log = logging.getLogger(__name__)

NOTICE_MS = 120_000  # to read the notice and click OK

CRASHED = Text(
    "The server failed while serving you. Please log in again.", "服务器处理时出错，请重新登录。"
)
NOT_UNDERSTOOD = Text("Not understood: {error}.", "无法识别客户端发来的数据（{error}）。")
_FULL = Text("The server is full.", "服务器已满。")
_LONG_NAME = Text("A name has {most} letters at most.", "名字最多 {most} 个字符。")
_NO_ROOM = Text("You cannot enter now: {cause}.", "现在无法进入游戏，请稍后再试（{cause}）。")
_NOTICE_TIMEOUT = Text("The notice was not confirmed in time.", "未及时确认公告。")
_REPLACED = Text("You have logged in from elsewhere.", "你的角色已在别处登录。")


class Sessions:
    def __init__(
        self,
        dispatcher: Dispatcher,
        directory: CharacterDirectory,
        dialect: Dialect,
        encoder: Encoder,
        output: Output,
        refusals: Counter[str],
    ) -> None:
        self._dispatcher = dispatcher
        self._world = dispatcher.world
        self._settings = dispatcher.world.settings
        self.language = self._settings.protocol.language
        self._directory = directory
        self._dialect = dialect
        self._encoder = encoder
        self._output = output
        self._refusals = refusals
        self._notice_deadlines_ms: dict[Session, int] = {}  # earliest first
        self.by_gate: dict[GateLink, dict[int, Session]] = defaultdict(dict)  # then by socket id

    def of_player(self, player_id: int) -> Session | None:
        return self._output.sessions.get(player_id)

    # Beginning

    def open(self, gate: GateLink, packet: Packet) -> None:
        sessions = self.by_gate[gate]
        if earlier := sessions.get(packet.socket):
            self.close(earlier, tell_gate=False)
        address = link.unpack_address(packet.payload)
        session = Session(gate, packet.socket, packet.slot, address, self._dispatcher.now_ms)
        sessions[packet.socket] = session
        user_index = packet.slot % 0xFFFF + 1  # only a hint; we go by the socket id
        reply = link.pack(GM.SERVERUSERINDEX, packet.socket, packet.slot, user_index)
        self._output.control(gate, reply)
        if len(sessions) > MAX_SLOTS:
            self.turn_away(session, Dismissal("full", _FULL))

    def receive_before_play(self, session: Session, payload: bytes) -> None:
        """Raises ProtocolError."""
        if session.login is None:
            line = self._dialect.decode_text(link.unpack_login(payload))
            self._log_in(session, LoginLine.parse(line))
        elif (message := link.unpack_message(payload)).ident == CM.LOGINNOTICEOK:
            del self._notice_deadlines_ms[session]
            self._enter(session, session.login, message.recog)

    def _log_in(self, session: Session, login: LoginLine) -> None:
        session.login = login
        if len(login.character) > MAX_NAME_CHARACTERS:
            self.turn_away(session, Dismissal("name", _LONG_NAME, most=MAX_NAME_CHARACTERS))
        elif not self._settings.login.notice:
            self._enter(session, login)
        elif self._admit(session, login):
            session.become(SessionState.READING_NOTICE)
            self._notice_deadlines_ms[session] = self._dispatcher.now_ms + NOTICE_MS
            self._encoder.send_notice(session, self._settings.login.notice)

    def _admit(self, session: Session, login: LoginLine) -> Character | None:
        try:
            session.character = self._directory.admit(login, session.address)
        except Dismissal as dismissal:
            self.turn_away(session, dismissal)
            return None
        return session.character

    def _enter(self, session: Session, login: LoginLine, notice_recog: int = 0) -> None:
        character, query = self._admit(session, login), self._world.query
        if character is None:
            return
        is_full = query.player_count >= self._settings.m2.max_players
        if is_full and not query.player_named(character.name):
            self.turn_away(session, Dismissal("full", _FULL))
            return
        name, sex, hair, place, session.job, key, _ = character
        map_id, (x, y) = place or ("", (0, 0))
        session.old_ability = wants_old_ability(login.version, notice_recog)
        self._output.add(session)
        join = Join(session.player_id, name, sex, hair, map_id, x, y, key)
        try:
            events = self._dispatcher.submit(join)
        except Refused as refusal:
            self.turn_away(session, Dismissal("no_room", _NO_ROOM, cause=refusal))
        else:
            session.become(SessionState.PLAYING)
            entered = next(event for event in events if type(event) is Entered)
            log_login(entered, session.address)
            if place and entered.map != place.map:
                self._directory.displaced(name, Place(entered.map, entered.cell))

    # Ending

    def observe(self, now_ms: int, command: Command, events: Sequence[Event]) -> None:
        """Closes the sessions of players whom the world has removed."""
        for event in events:
            if type(event) is Answered:
                continue  # nearly every event is one
            match event:
                case Left(_, name, place):
                    self._directory.remember(name, place)
                case Accused(player_id, evidence, farewell) if evidence.kicked:
                    self._close_player(player_id, farewell)
                case Replaced(player_id):
                    self._close_player(player_id, _REPLACED(self.language))
                case Crashed(player_id):
                    self._close_player(player_id, CRASHED(self.language))

    def expire_notices(self, now_ms: int) -> None:
        deadlines_ms = self._notice_deadlines_ms
        while (first := next(iter(deadlines_ms), None)) and deadlines_ms[first] < now_ms:
            self.turn_away(first, Dismissal("notice_timeout", _NOTICE_TIMEOUT))

    def extend_deadlines(self, by_ms: int) -> None:
        for session in self._notice_deadlines_ms:
            self._notice_deadlines_ms[session] += by_ms

    def turn_away(self, session: Session, dismissal: Dismissal) -> None:
        log.info("closing %s (%s): %s", session.address, dismissal.reason, dismissal)
        self._refusals[dismissal.reason] += 1
        self.close(session, dismissal.words(self.language))

    def close_all_of(self, gate: GateLink, farewell: str = "") -> None:
        for session in list(self.by_gate[gate].values()):
            self.close(session, farewell)
        del self.by_gate[gate]

    def _close_player(self, player_id: int, farewell: str) -> None:
        if session := self.of_player(player_id):
            self.close(session, farewell)

    def close(self, session: Session, farewell: str = "", *, tell_gate: bool = True) -> None:
        """Without `tell_gate` the client is gone already, and is sent nothing."""
        if session.state is SessionState.CLOSED:
            return
        has_entered = session.state is SessionState.PLAYING
        session.become(SessionState.CLOSED)
        del self.by_gate[session.link][session.socket]
        self._notice_deadlines_ms.pop(session, None)
        if self._world.query.player(session.player_id):
            self._dispatcher.run(Leave(session.player_id))
        encode = self._dialect.farewell if has_entered else self._dialect.refusal
        last_words = encode(farewell) if farewell else []
        self._output.remove(session, last_words if tell_gate else None)
        if tell_gate:
            self._output.control(session.link, link.pack(GM.CLOSE, session.socket, session.slot))
