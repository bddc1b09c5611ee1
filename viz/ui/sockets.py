"""Having the server send each answer at once."""

import socket
from contextlib import suppress

import psutil


def send_without_delay() -> None:
    """Streamlit leaves Nagle's algorithm on, which holds back the end of a small answer for 40 ms.

    A connection takes the option over from the socket that listens. Windows does not tell which that is.
    """
    with suppress(psutil.Error, OSError):
        for each in psutil.Process().net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.fd >= 0:
                with socket.fromfd(each.fd, each.family, each.type) as listener:
                    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
