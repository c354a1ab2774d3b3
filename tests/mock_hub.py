"""A Hugging Face Hub on the loopback interface, which misbehaves on request."""

import collections
import contextlib
import hashlib
import http.server
import json
import re
import threading
import urllib.parse

Request = collections.namedtuple("Request", "path headers")


def git_sha1(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


def is_large(path):
    return ".onnx" in path or path.endswith(".safetensors")


def blob_name(path, content):
    return hashlib.sha256(content).hexdigest() if is_large(path) else git_sha1(content)


def tree_entry(path, content):
    entry = {"type": "file", "path": path, "size": len(content), "oid": git_sha1(content)}
    if is_large(path):
        entry["oid"] = git_sha1(b"a pointer to " + content)
        entry["lfs"] = {"oid": blob_name(path, content), "size": len(content), "pointerSize": 130}
    return entry


class MockHub(http.server.ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.prefix = ""
        self.page_size = 1000
        self.token = None  # If set, every model is private.
        self.commits = {}  # By repository and revision.
        self.trees = {}  # By commit.
        self.requests = []
        self.faults = {}
        self.released = threading.Event()  # Ends every stall.
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def publish(self, repository, files, revision="main"):
        commit = git_sha1(repr(files).encode())
        self.trees[commit] = dict(files)
        self.commits.setdefault(repository, {}).update({revision: commit, commit: commit})
        return commit

    def misbehave(self, pattern, faults):
        """Each request whose path matches goes to the next of `faults`, while they last."""
        self.faults[pattern] = iter(faults)

    def downloads(self):
        """The path and the Range header of each request for a file."""
        found = ((re.search(r"/resolve/\w+/(.*)", r.path), r.headers) for r in self.requests)
        return [(match[1], headers["Range"]) for match, headers in found if match]


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server
        url = urllib.parse.urlsplit(self.path)
        hub.requests.append(Request(urllib.parse.unquote(url.path), self.headers))
        reply = self.route(url)
        due = (next(f, None) for pattern, f in hub.faults.items() if re.search(pattern, url.path))
        fault = next(filter(None, due), Handler.send)
        with contextlib.suppress(ConnectionError):
            fault(self, *reply)

    do_HEAD = do_GET

    def send(self, status, headers, body, limit=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:limit])

    def route(self, url):
        hub = self.server
        routes = "(?:/api/models)?/([^/]+/[^/]+)/(revision|tree|resolve)/([^/]+)/?(.*)"
        if not (match := re.fullmatch(hub.prefix + routes, url.path)):
            return 404, {}, b""
        repository, kind, revision, path = map(urllib.parse.unquote, match.groups())
        allowed = not hub.token or self.headers["Authorization"] == f"Bearer {hub.token}"
        if repository not in hub.commits or not allowed:
            return 401, {"X-Error-Code": "RepoNotFound"}, b'{"error": "Invalid credentials"}'
        if not (commit := hub.commits[repository].get(revision)):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if kind == "revision":
            return 200, {}, json.dumps({"id": repository, "sha": commit}).encode()
        return self.tree(commit, url) if kind == "tree" else self.file(commit, path)

    def tree(self, commit, url):
        hub = self.server
        entries = [tree_entry(*file) for file in hub.trees[commit].items()]
        start = int(dict(urllib.parse.parse_qsl(url.query)).get("cursor", 0))
        end = start + hub.page_size
        link = {"Link": f'<{hub.url}{url.path}?recursive=true&cursor={end}>; rel="next"'}
        return 200, link if end < len(entries) else {}, json.dumps(entries[start:end]).encode()

    def file(self, commit, path):
        if (content := self.server.trees[commit].get(path)) is None:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        headers = {"X-Repo-Commit": commit, "ETag": f'"{blob_name(path, content)}"'}
        if not self.headers["Range"]:
            return 200, headers, content
        start, size = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1]), len(content)
        headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        return 206, headers, content[start:]


# A fault is called with the handler, and the status, headers and body that it would have sent.


def answer(status, headers=(), body=b""):
    return lambda handler, *_: handler.send(status, dict(headers), body)


def alter(change):
    return lambda handler, status, headers, body: handler.send(status, headers, change(body))


def cut(count):
    return lambda handler, *reply: handler.send(*reply, limit=count)


def stall(count):
    """Sends `count` bytes, and the rest once the hub is released."""

    def fault(handler, status, headers, body):
        handler.send(status, headers, body, limit=count)
        handler.server.released.wait()
        handler.wfile.write(body[count:])

    return fault


def redirect(url):
    return lambda handler, *_: handler.send(302, {"Location": url + handler.path}, b"Found")
