"""What players on the raw client can observe."""

from m2sim.protocol import SM
from tests.server.raw import Said, decode


async def last_words(client):
    """Reads until the socket closes: each system message, and "out" for SM_OUTOFCONNECTION."""
    words = []
    while (said := await client.read()) is not None:
        if isinstance(said, Said) and said.ident == SM.SYSMESSAGE:
            words.append(decode(said.body).decode("gbk"))
        elif isinstance(said, Said) and said.ident == SM.OUTOFCONNECTION:
            words.append("out")
    return words
