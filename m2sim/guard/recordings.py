"""What the guard would have made of recorded traffic."""

from collections.abc import Iterable

from m2sim.guard.core import Guard
from m2sim.guard.counts import GuardCounts
from m2sim.guard.ends import Ends
from m2sim.guard.offences import Offence
from m2sim.guard.session import GuardSession
from m2sim.protocol.link import MAGIC
from m2sim.protocol.recording import Segment
from m2sim.settings.model import Settings

_LINK_START = MAGIC.to_bytes(4, "little")


def judge_recording(
    segments: Iterable[Segment], settings: Settings
) -> tuple[list[tuple[float, Offence]], GuardCounts]:
    """Each offence with its time in seconds. A recording holds no addresses.

    Only game connections count. Those to the login ports never get SM_LOGON, and a gate's link to
    M2 is known by the server's first bytes.
    """
    offences: list[tuple[float, Offence]] = []
    reporting = settings.guard.model_copy(update={"mode": "report", "attack_mode": "report"})
    guard = Guard(
        settings.model_copy(update={"guard": reporting}),
        lambda offence: offences.append((segment.time_s, offence)),
    )
    sessions: dict[int, GuardSession] = {}
    is_link: dict[int, bool] = {}
    nowhere = Ends(len, len, hang_up=lambda: None, entered_game=lambda: None, pause=bool)
    for segment in segments:
        now_ms = round(segment.time_s * 1000)
        guard.tick(now_ms)
        if segment.event == "open" or segment.connection not in sessions:
            sessions[segment.connection] = GuardSession(guard, "", now_ms, nowhere)
            is_link.pop(segment.connection, None)
        if segment.data and not segment.from_client:
            is_link.setdefault(segment.connection, segment.data.startswith(_LINK_START))
        if segment.data and not is_link.get(segment.connection):
            session = sessions[segment.connection]
            if segment.from_client:
                session.from_client(segment.data, now_ms, now_ms)
            else:
                session.from_server(segment.data, now_ms)
    for session in list(guard.sessions):
        session.close()
    return offences, guard.counts
