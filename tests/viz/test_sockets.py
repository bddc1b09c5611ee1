import socket
import sys

import pytest

from viz.ui.sockets import send_without_delay


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not tell which socket listens")
def test_a_servers_connections_send_at_once():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def delays():
            with socket.create_connection(server.getsockname()), server.accept()[0] as connection:
                return not connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

        assert delays()
        send_without_delay()
        assert not delays()
