"""Serves the review page on loopback."""

import logging
import os
import secrets

from waitress import create_server

from noterep.adr.knowledge import knowledge_of
from noterep.adr.review.app import create_app
from noterep.adr.review.desk import Desk
from noterep.adr.settings import AdrSettings
from noterep.core.errors import InputError
from noterep.job import Job

_HOST = "127.0.0.1"
_MOST_BYTES = 256 << 10  # of a request


def serve(job: Job[AdrSettings], port: int) -> None:
    """Prints the page's address, and serves it until the process is interrupted. Port 0 is any that is free."""
    if not 0 <= port < 1 << 16:
        raise InputError("--port must be a number from 0 to 65535.")
    desk, token = Desk(job.config.warehouse), secrets.token_hex(24)
    desk.answer(lambda published: published.book.require_writable())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    try:
        server = create_server(
            create_app(desk, token, lambda: knowledge_of(job)),
            host=_HOST,
            port=port,
            max_request_body_size=_MOST_BYTES,
            outbuf_overflow=1 << 40,  # or else a long note would pass through a scratch file
        )
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another."
        ) from None
    print(f"Review the cases at http://{_HOST}:{server.effective_port}/?token={token}")
    print("Whoever has this address can read the notes. Ctrl-C stops the server.", flush=True)
    server.run()
