"""A compose file's services as plain processes. Each container gets a loopback address."""

import asyncio
import os
import re

from tests.deploy.image import ROOT, run

SUBNET = "127.0.0.0/8"
_BLOCK = f"127.{os.getpid() % 200 + 20}.{os.getpid() // 200 % 256}"  # apart from other test runs
HOSTS = {"m2": f"{_BLOCK}.2", "haproxy": f"{_BLOCK}.3", "bots": f"{_BLOCK}.4"}
GATE_HOSTS = f"{_BLOCK}.11", f"{_BLOCK}.12"


class Container:
    def __init__(self, service, host, image, folder):
        self._service, self.host, self.folder = service, host, folder
        variables = service.get("environment", {}).items()
        self.environment = image.environment | {k: self._mapped(v) for k, v in variables}
        if "haproxy.cfg" in str(service["command"]):
            (folder / "config").mkdir()
            for file in (ROOT / "config").glob("*.cfg"):
                (folder / "config" / file.name).write_text(self._dialled(file.read_text()))

    def _mapped(self, text):
        text = re.sub(r"^(m2|haproxy):(?=\d)", lambda name: f"{HOSTS[name[1]]}:", text)
        text = re.sub(r"^/config/", "config/", text)
        text = str(self.folder) if text == "/data" else text
        return re.sub(r"^0\.0\.0\.0", self.host, text).replace("$$", "$")

    def _dialled(self, text):
        """A container's own loopback is its address here."""
        return re.sub(r"(bind |/dev/tcp/)127\.0\.0\.1", rf"\g<1>{self.host}", text)

    def start(self, launch):
        command = map(self._mapped, self._service["command"])
        self.program = launch(*command, env=self.environment, cwd=self.folder)
        return self.program

    def execute(self, *command, **options):
        """`docker compose exec`."""
        return run(*command, env=self.environment, cwd=self.folder, **options)

    async def is_healthy(self):
        form, *command = (
            self._dialled(self._mapped(w)) for w in self._service["healthcheck"]["test"]
        )
        assert form == "CMD"
        check = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.DEVNULL)
        return await asyncio.wait_for(check.wait(), 20) == 0
