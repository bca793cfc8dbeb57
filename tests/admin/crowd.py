"""Players on real sockets, and a game gate that lets everyone in and accepts every action."""

import itertools
import socket
import socketserver
import threading
from contextlib import suppress

from m2sim.protocol import CLASSIC, CM, SM, Message, frame
from tests.gate.wire import login

HONEST_GAP_S, CHEAT_GAP_S = 0.62, 0.15


class _Greeter(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.request.recv(4096)
            for ident in (SM.NEWMAP, SM.LOGON):
                self.request.sendall(frame(CLASSIC.pack(Message(ident, 1))))
            while data := self.request.recv(4096):
                self.request.sendall(b"#+GOOD/1!" * data.count(b"!"))


class GameGate(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Greeter)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Player:
    """Once made, it is in the game or has been turned away. `first` replaces its login line."""

    def __init__(self, server, name, first=None):
        self.heard, self.is_in_game = b"", False
        self.gone, self._settled = threading.Event(), threading.Event()
        self._socket = socket.create_connection(server.addresses["gate"])
        self._socket.sendall(first or login(name))
        threading.Thread(target=self._listen, daemon=True).start()
        assert self._settled.wait(20)

    def _listen(self):
        with self._socket, suppress(OSError):
            while data := self._socket.recv(4096):
                self.heard += data
                if not self.is_in_game and SM.LOGON in {
                    message.ident for message in self.messages()
                }:
                    self.is_in_game = True
                    self._settled.set()
        self.gone.set()
        self._settled.set()

    def messages(self):
        payloads = [part[1:] for part in self.heard.split(b"!")[:-1] if part[1:2] != b"+"]
        return [CLASSIC.unpack(payload) for payload in payloads]

    def keep_acting(self, gap_s, ident=CM.WALK):
        """To and fro, by its own clock."""

        def act():
            for count in itertools.count(1):
                message = Message(ident, (330 + count % 2) | 330 << 16, tag=2 if count % 2 else 6)
                with suppress(OSError):
                    self._socket.sendall(frame(CLASSIC.pack(message), count % 9 + 1))
                if self.gone.wait(gap_s):
                    return

        threading.Thread(target=act, daemon=True).start()
        return self

    def leave(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        assert self.gone.wait(20)
