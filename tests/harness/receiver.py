"""A webhook receiver on a test server's loopback address, standing in for a chat service."""

import json
from dataclasses import dataclass

from harness.container import Container

PORT = 8099
LOG = "/var/tmp/received.jsonl"
REFUSE = "/var/tmp/refuse"
PROGRAM = f"""
import http.server, json, os

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        refused = os.path.exists("{REFUSE}")
        with open("{LOG}", "a") as log:
            print(json.dumps({{"path": self.path, "refused": refused, "body": json.loads(body or "null")}}), file=log)
        self.send_response(503 if refused else 204)
        self.end_headers()

    do_GET = do_POST

http.server.ThreadingHTTPServer(("127.0.0.1", {PORT}), Handler).serve_forever()
"""
UNIT = "[Service]\nExecStart=/usr/bin/python3 /opt/receiver.py\n[Install]\nWantedBy=multi-user.target\n"


@dataclass(frozen=True)
class Receiver:
    """It outlasts a reboot."""

    server: Container

    def start(self) -> Receiver:
        self.server.write("/opt/receiver.py", PROGRAM)
        self.server.write("/etc/systemd/system/receiver.service", UNIT)
        self.server.sh(f"touch {LOG}; systemctl enable --now receiver")
        return self

    @staticmethod
    def url(path: str) -> str:
        return f"http://127.0.0.1:{PORT}/{path}"

    def refuse(self, refusing: bool) -> None:
        """Answer 503 from now on, or no longer."""
        self.server.sh(f"{'touch' if refusing else 'rm -f'} {REFUSE}")

    def requests(self, path: str, refused: bool = False) -> list[dict[str, object]]:
        """The bodies of the requests to one path, or as a proxy, to one whole URL."""
        found = map(json.loads, self.server.read(LOG).splitlines())
        return [each["body"] for each in found if (each["path"].lstrip("/"), each["refused"]) == (path, refused)]

    def texts(self, path: str) -> list[str]:
        return [str(body["text"]) for body in self.requests(path)]
