import socket

from lab.cluster.processes import free_ports


def test_a_free_port_is_given_to_nobody_else_and_its_server_can_bind_it():
    reserved, others = free_ports(100), set()
    for _ in range(2000):
        with socket.create_server(("127.0.0.1", 0)) as server:
            others.add(server.getsockname()[1])
    assert len(set(reserved) - others) == 100
    with socket.create_server(("127.0.0.1", reserved[0])), socket.create_connection(("127.0.0.1", reserved[0])) as made:
        assert made.getpeername()[1] == reserved[0]
