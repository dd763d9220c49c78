"""Keeps one broken TLS connection from taking the others down. Dask can preload this module.

OpenSSL has one error queue a thread, and Python does not empty it after a broken pipe. The next
read of any healthy connection then fails with that error (python/cpython#148594).
"""

import ssl

from tornado.iostream import SSLIOStream


def _close_and_forget_errors(stream: SSLIOStream) -> None:
    super(SSLIOStream, stream).close_fd()
    # Making a TLS object empties the queue.
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), True)


def dask_setup(_server: object = None) -> None:
    SSLIOStream.close_fd = _close_and_forget_errors  # type: ignore[method-assign, assignment]
