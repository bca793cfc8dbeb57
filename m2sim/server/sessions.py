"""Where sessions begin and end. `session` draws the states.

Whatever ends one (the gate, a kick, a second login, a lost link), it goes through `close`, and its
player leaves the world exactly once.
"""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from m2sim.addresses import spelling
from m2sim.anticheat.evidence import Evidence
from m2sim.definitions import Place
from m2sim.dismissal import Dismissal
from m2sim.language import Text
from m2sim.names import MAX_NAME_CHARACTERS
from m2sim.protocol import CM, link
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.link import GM, MAX_SLOTS, Packet
from m2sim.protocol.records import LoginLine, wants_old_ability
from m2sim.runtime.log_limit import LogLimit
from m2sim.server.directory import Character, CharacterDirectory
from m2sim.server.dispatcher import Dispatcher
from m2sim.server.encoder import Encoder
from m2sim.server.event_log import log_login
from m2sim.server.links import GateLink
from m2sim.server.output import Output
from m2sim.server.roster import Roster
from m2sim.server.session import Session, SessionState
from m2sim.world.commands import Join, Leave, Refused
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
        roster: Roster,
        encoder: Encoder,
        output: Output,
        refusals: Counter[str],
    ) -> None:
        self._dispatcher = dispatcher
        self._world = dispatcher.world
        self._settings = dispatcher.world.settings
        self.language = self._settings.protocol.language
        self.directory = directory
        self._dialect = DIALECTS[self._settings.protocol.dialect]
        self._roster = roster
        self._encoder = encoder
        self._output = output
        self._refusals = refusals
        self._log_limit = LogLimit(log, logging.INFO)
        self._serials = itertools.count(1)
        self._notice_deadlines_ms: dict[Session, int] = {}  # earliest first
        self.by_gate: dict[GateLink, dict[int, Session]] = defaultdict(dict)  # then by socket id
        # Each hears of every offence, kick or not, before a kick closes the session.
        self.on_offence: list[Callable[[Session, Evidence], None]] = []
        dispatcher.update_sessions = self._update

    def of_player(self, player_id: int) -> Session | None:
        return self._roster.by_player.get(player_id)

    def admitted(self) -> list[Session]:
        """Those that have a character: they play, or are reading the notice."""
        return [it for gate in self.by_gate.values() for it in gate.values() if it.character]

    # Beginning

    def open(self, gate: GateLink, packet: Packet) -> None:
        sessions = self.by_gate[gate]
        if earlier := sessions.get(packet.socket):
            self.close(earlier, tell_gate=False)
        address, now_ms = spelling(link.unpack_address(packet.payload)), self._dispatcher.now_ms
        session = Session(gate, packet.socket, packet.slot, address, now_ms, next(self._serials))
        sessions[packet.socket] = session
        user_index = packet.slot % 0xFFFF + 1  # the gate only sends it back; M2 uses the socket id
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
            session.character = self.directory.admit(login, session.address)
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
        self._roster.add(session)
        self._output.open(session)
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
                self.directory.displaced(name, Place(entered.map, entered.cell))

    # Ending

    def _update(self, events: Sequence[Event]) -> None:
        """Reports offences, and closes the sessions of players whom the world has removed."""
        for event in events:
            if type(event) is Answered:
                continue  # nearly every event is one
            match event:
                case Left(_, name, place):
                    self.directory.remember(name, place)
                case Accused(player_id, evidence, farewell) if session := self.of_player(player_id):
                    for listener in self.on_offence:
                        self._dispatcher.call(listener, session, evidence)
                    if evidence.kicked:
                        self.close(session, farewell)
                case Replaced(player_id) if session := self.of_player(player_id):
                    self.close(session, _REPLACED(self.language))
                case Crashed(player_id) if session := self.of_player(player_id):
                    self.close(session, CRASHED(self.language))

    def tick(self, now_ms: int) -> None:
        self._log_limit.tick(now_ms)
        deadlines_ms = self._notice_deadlines_ms
        while (first := next(iter(deadlines_ms), None)) and deadlines_ms[first] < now_ms:
            self.turn_away(first, Dismissal("notice_timeout", _NOTICE_TIMEOUT))

    def extend_deadlines(self, by_ms: int) -> None:
        for session in self._notice_deadlines_ms:
            self._notice_deadlines_ms[session] += by_ms

    def turn_away(self, session: Session, dismissal: Dismissal) -> None:
        """Close the session, if it is still open, and tell the client why."""
        if session.state is SessionState.CLOSED:
            return
        if self._log_limit.allows(f"closing ({dismissal.reason})", self._dispatcher.now_ms):
            log.info("closing %s (%s): %s", session.address, dismissal.reason, dismissal)
        self._refusals[dismissal.reason] += 1
        self.close(session, dismissal.words(self.language))

    def close_all_of(self, gate: GateLink, farewell: str = "") -> None:
        for session in list(self.by_gate[gate].values()):
            self.close(session, farewell)
        del self.by_gate[gate]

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
        self._output.close(session, last_words if tell_gate else None)
        self._roster.discard(session)
