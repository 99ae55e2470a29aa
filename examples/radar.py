#!/usr/bin/env python3
"""The radar of radar.toml, as a TCP server that knows nothing of avbus: radar.py ADDRESS PORT"""
import socket
import struct
import sys
import time

HEADER = struct.Struct("<HBBH")  # sync, id, counter, length of the payload
SCAN, STARE = 1, 2

server = socket.create_server((sys.argv[1], int(sys.argv[2])))
print("listening on port", server.getsockname()[1], flush=True)
last_control, interrupted, counter = None, False, 0
while True:
    connection, _ = server.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        with connection, connection.makefile("rb") as stream:
            while True:
                sync, message_id, _, length = HEADER.unpack(stream.read(HEADER.size))
                control = stream.read(length)
                if (sync, message_id) != (0xA55A, 1):
                    continue
                interrupted |= last_control is not None and time.monotonic() - last_control > 0.5
                last_control = time.monotonic()

                # It sees a target at each edge of its scan, or where it stares.
                layout = {SCAN: "<Bhh", STARE: "<Bh"}.get(control[0], "<B")
                _, *bearings = struct.unpack(layout, control)
                tracks = struct.pack("<?B", interrupted, len(bearings))
                tracks += b"".join(struct.pack("<hI", bearing, 1200) for bearing in bearings)
                connection.sendall(HEADER.pack(0xA55A, 1, counter % 256, len(tracks)) + tracks)
                counter += 1
    except (OSError, IndexError, struct.error):
        print("the connection has ended", flush=True)
