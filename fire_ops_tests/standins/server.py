"""An HTTP server on loopback that records its calls, serves byte ranges, and fails on request."""

import contextlib
import json
import random
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes | str | dict = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


NOT_FOUND = Reply("Not found", 404)
FAULTS = {
    "429": Reply("Too many requests", 429, {"Retry-After": "0"}),
    "503": Reply("<Error><Code>SlowDown</Code></Error>", 503),
    "page": Reply("<html><body>Down for maintenance</body></html>"),
}
ALWAYS = 10**6


class Server:
    def __init__(self):
        self.calls = []
        self._faults = []
        self._failing_share, self._random = 0, random.Random(0)
        self._closed = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, method, path, headers, body):
        raise NotImplementedError

    def fail(self, pattern, fault, times=ALWAYS):
        """Answers matching calls, such as `GET .*index`, with a Reply, one of FAULTS, "cut" or "silence"."""
        self._faults.append([pattern, FAULTS.get(fault, fault) if isinstance(fault, str) else fault, times])

    def fail_at_random(self, share, seed=0):
        """Fails that share of all calls, each by one of FAULTS or by a cut."""
        self._failing_share, self._random = share, random.Random(seed)

    def mend(self):
        self._faults.clear()
        self._failing_share = 0

    def close(self):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    def _fault_for(self, call):
        for entry in self._faults:
            if entry[2] and re.search(entry[0], call):
                entry[2] -= 1
                return entry[1]
        if self._random.random() < self._failing_share:
            return self._random.choice([*FAULTS.values(), "cut"])
        return None


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        owner, path = self.server.owner, self.path.partition("?")[0]
        owner.calls.append(call := f"{self.command} {path}")
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = owner._fault_for(call)
        if fault == "silence":
            owner._closed.wait(30)
            return
        reply = fault if isinstance(fault, Reply) else owner.answer(self.command, path, self.headers, sent)
        body = json.dumps(reply.body) if isinstance(reply.body, dict) else reply.body
        body = body.encode() if isinstance(body, str) else body
        status, headers = reply.status, {"Accept-Ranges": "bytes"} | reply.headers
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if wanted and status == 200 and reply is not fault:
            first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # clients hang up on purpose
            super().handle()

    do_GET = do_HEAD = do_POST = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass
