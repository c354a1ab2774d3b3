"""A reverse proxy that serves Weir over TLS, under a path prefix."""

import contextlib
import http.client
import http.server
import ssl
import threading
import types

PREFIX = "/inside/weir"
_OWN_HEADERS = {"connection", "date", "server"}


class _Forward(http.server.BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            self.server.strays.append(self.path)
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as to:
            try:
                to.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
                response = to.getresponse()
            except OSError:
                return self.send_error(502)
            self.send_response(response.status)
            for name, value in response.getheaders():
                if name.lower() not in _OWN_HEADERS:
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(response.read())

    do_GET = do_POST = do_PUT = forward

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy(port, identity):
    """Gives what `visit` takes in place of the server at `port`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*identity)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Forward) as front:
        front.target, front.strays = port, []
        front.handle_error = lambda *_: None  # A browser hangs up when it likes.
        front.socket = context.wrap_socket(
            front.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=front.serve_forever, daemon=True).start()
        try:
            yield types.SimpleNamespace(url=f"https://127.0.0.1:{front.server_port}{PREFIX}/")
        finally:
            front.shutdown()
    assert not front.strays
