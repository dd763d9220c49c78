import asyncio
import socket
import ssl

import pytest
from tornado.iostream import IOStream, StreamClosedError

from foldcube.harness.engine import tls
from foldcube.harness.engine.clusters import new_keys


async def connected(keys):
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(keys.tls_scheduler_cert, keys.tls_scheduler_key)
    client = ssl.create_default_context(cafile=keys.tls_ca_file)
    client.check_hostname = False
    near, far = map(IOStream, socket.socketpair())
    return await asyncio.gather(near.start_tls(True, server), far.start_tls(False, client))


def test_a_broken_connection_leaves_the_others_open(tmp_path):
    async def talk():
        keys = new_keys(tmp_path)
        (broken, gone), (healthy, peer) = await connected(keys), await connected(keys)
        gone.close()
        with pytest.raises(StreamClosedError):
            await broken.write(b"lost")
        answer = healthy.read_bytes(5)
        await peer.write(b"hello")
        assert await answer == b"hello"
        healthy.close(), peer.close()

    tls.dask_setup()
    asyncio.run(talk())
