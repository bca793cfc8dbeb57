"""The answer to an action, as the frames that a client expects."""

from collections.abc import Iterable, Mapping

from m2sim.protocol import SM, Dialect
from m2sim.server.output import Output
from m2sim.server.session import Session
from m2sim.world.events import Answered, Verdict

TICK_EPOCH_MS = 1 << 24

_ACCEPTED, _MOVEFAIL = Verdict.ACCEPTED, SM.MOVEFAIL.value
_WITHOUT_ROLLBACK = {Verdict.ACCEPTED, Verdict.UNSUPPORTED}


class AnswerEncoder:
    def __init__(self, dialect: Dialect, output: Output, sessions: Mapping[int, Session]) -> None:
        self._sessions = sessions
        self._dialect = dialect
        self._output = output

    def send(self, answers: Iterable[Answered], now_ms: int) -> None:
        dialect, sessions = self._dialect, self._sessions
        frames: list[tuple[Session, bytes]] = []
        for player, _, _, _, verdict, _, (x, y), facing, _, _ in answers:
            session, rolled_back = sessions[player], verdict not in _WITHOUT_ROLLBACK
            if dialect.acks_refusals or not rolled_back:
                # The stock client quits if ticks jump back, so none may wrap during a session.
                tick_ms = now_ms - session.opened_ms // TICK_EPOCH_MS * TICK_EPOCH_MS
                frames.append((session, dialect.ack(verdict is _ACCEPTED, tick_ms)))
            if rolled_back:
                move_fail = dialect.header(_MOVEFAIL, player, x, y, facing) + session.look
                frames.append((session, move_fail))
        self._output.answer_all(frames)
