import errno
import socket

import pytest

from m2sim.errors import UserError
from m2sim.runtime import process


def test_a_busy_port_names_its_setting_and_airplay_only_where_that_may_hold_it(monkeypatch):
    with process.bind("127.0.0.1", 0, "m2.port") as holder:
        port = holder.getsockname()[1]
        with pytest.raises(UserError, match=r"address already in use\. Change m2\.port\.$"):
            process.bind("127.0.0.1", port, "m2.port")
        monkeypatch.setattr(process, "AIRPLAY_PORTS", (port,))
        with pytest.raises(UserError, match=rf"--set m2\.port={port + 1}\. On macOS, AirPlay"):
            process.bind("127.0.0.1", port, "m2.port")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ECONNREFUSED, "Connect call failed"), "connection refused"),
        (OSError(10050, "The network is down."), "the network is down"),  # a number of Windows
        (socket.gaierror(-2, "Name or service not known"), "no such host"),
        (TimeoutError(), "no answer"),
    ],
)
def test_a_sockets_error_is_put_in_words(error, words):
    assert process.cause_of(error) == words
