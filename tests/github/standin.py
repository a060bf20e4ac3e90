"""A stand-in for GitHub's REST API on loopback, with the limits that the real one documents."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

BOT = "github-actions[bot]"
TOKEN = "stand-in-token"
REPOSITORY = "example/kernels"
PULL = 7
HEAD = "a1" * 20
BASE_TIP = "b2" * 20
MERGE_BASE = "c3" * 20
HANG_UP = object()


class StandIn:
    """One public repository with one pull request."""

    def __init__(self):
        self.permissions = {"maintainer": "write", "owner": "admin"}
        self.state, self.head, self.head_repository = "open", HEAD, {"id": 1}
        self.merge_base = MERGE_BASE
        self.comments, self.statuses, self.reactions, self.reruns = [], [], [], []
        self.runs = {}
        self.requests = []
        self._faults = []
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.002,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add_comment(self, login, body):
        comment = {"id": 1000 + len(self.comments), "user": {"login": login}, "body": body}
        self.comments.append(comment)
        return comment

    def fail(self, pattern, status, headers=None, message="refused", times=1):
        """Answers so to the next requests whose "METHOD path" matches."""
        self._faults += [(pattern, (status, {"message": message}, headers or {}))] * times

    @property
    def posted(self):
        return [comment["body"] for comment in self.comments if comment["user"]["login"] == BOT]

    @property
    def states(self):
        return [status["state"] for status in self.statuses]

    def answer(self, method, target, authorization, body):
        url = urlsplit(target)
        request = f"{method} {re.sub(f'^/(repos/{REPOSITORY}|repositories/1)', '', url.path)}"
        self.requests.append(request)
        if authorization != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        for fault in self._faults:
            if re.search(fault[0], request):
                self._faults.remove(fault)
                return fault[1]
        status, reply = self._route(request, body)
        if isinstance(reply, list):
            return self._page(reply, request.split()[1], parse_qs(url.query))
        return status, reply, {}

    def _page(self, entries, path, query):
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        link = f'<{self.url}/repositories/1{path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"link": link} if page * size < len(entries) else {}
        return 200, entries[(page - 1) * size : page * size], headers

    def _route(self, request, body):
        if len(body.get("body", "")) > 65_536 or len(body.get("description", "")) > 140:
            return 422, {"message": "Validation Failed"}
        routes = {
            r"GET /collaborators/([^/]+)/permission": self._permission,
            rf"GET /pulls/{PULL}": self._pull,
            rf"GET /compare/{BASE_TIP}\.\.\.{self.head}": self._compare,
            rf"GET /issues/{PULL}/comments": lambda _: (200, self.comments),
            rf"POST /issues/{PULL}/comments": self._create_comment,
            r"PATCH /issues/comments/(\d+)": self._edit_comment,
            r"POST /issues/comments/(\d+)/reactions": self._react,
            r"GET /commits/(\w{40})/statuses": self._list_statuses,
            r"POST /statuses/(\w{40})": self._create_status,
            r"GET /actions/runs/(\d+)": lambda _, run: (200, self.runs[int(run)]),
            r"POST /actions/runs/(\d+)/rerun-failed-jobs": self._rerun,
        }
        for pattern, action in routes.items():
            if found := re.fullmatch(pattern, request):
                return action(body, *found.groups())
        return 404, {"message": "Not Found"}

    def _permission(self, _, login):
        return 200, {"permission": self.permissions.get(unquote(login), "read")}

    def _pull(self, _):
        head = {"sha": self.head, "repo": self.head_repository}
        base = {"sha": BASE_TIP, "repo": {"id": 1}}
        return 200, {"state": self.state, "head": head, "base": base}

    def _compare(self, _):
        return 200, {"merge_base_commit": {"sha": self.merge_base}}

    def _create_comment(self, body):
        return 201, self.add_comment(BOT, body["body"])

    def _edit_comment(self, body, number):
        comment = self.comments[int(number) - 1000]
        comment["body"] = body["body"]
        return 200, comment

    def _react(self, body, number):
        self.reactions.append((int(number), body["content"]))
        return 201, body

    def _list_statuses(self, _, commit):
        return 200, [status for status in reversed(self.statuses) if status["sha"] == commit]

    def _create_status(self, body, commit):
        self.statuses.append({**body, "sha": commit, "creator": {"login": BOT}})
        return 201, body

    def _rerun(self, _, run):
        self.reruns.append(int(run))
        return 201, None


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        status, reply, headers = self.server.github.answer(
            self.command, self.path, self.headers.get("authorization"), body
        )
        if status is HANG_UP:
            return
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = _handle

    def log_message(self, *arguments):
        pass
