"""A scheduler hook in Python: tell `foresched predict` of a job, and ask about the next.

foresched predict --socket foresched.sock &
python3 examples/client.py foresched.sock
"""

import json
import socket
import sys
import time
from typing import Any


def send(path: str, **event: object) -> dict[str, Any]:
    """Send one event and return its reply. A real hook would carry on if this failed."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(5)
        connection.connect(path)
        connection.sendall(json.dumps(event).encode() + b"\n")
        with connection.makefile() as replies:
            reply: dict[str, Any] = json.loads(replies.readline())
    if "error" in reply:
        raise RuntimeError(reply["error"])
    return reply


def main(path: str) -> None:
    now = int(time.time())
    job = {"user": "ada", "name": "solver", "procs": 4, "requested_time": 3600}
    print(send(path, event="submit", id="1", time=now - 310, **job))
    send(path, event="start", id="1", time=now - 300)
    send(path, event="finish", id="1", time=now, status="completed")
    print(send(path, event="forecast", **job))


if __name__ == "__main__":
    main(sys.argv[1])
