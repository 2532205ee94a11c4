"""The real `linktopics serve`, in a process of its own on the loopback address."""

import http.client
import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit


class Served:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        self.url = urlsplit(self.address)
        assert self.url.hostname == "127.0.0.1"

    def request(self, path, body=None, headers=None):
        """The status and the text. A path without a leading slash comes after the secret."""
        path = path if path.startswith("/") else self.url.path + path
        with closing(http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=600)) as link:
            content = None if body is None else json.dumps(body)
            link.request("GET" if body is None else "POST", path, content, headers or {})
            response = link.getresponse()
            return response.status, response.read().decode()

    def ask(self, path, **body):
        status, text = self.request(path, body or None)
        assert status == 200, text
        return json.loads(text)

    def state_when(self, holds):
        """The first state of which `holds` is true. The server answers when there is a new one."""
        state = self.ask("state")
        while not holds(state):
            version, state = state["version"], self.ask(f"state?after={state['version']}")
            assert state["version"] != version, state
        return state

    def synced(self, name=None):
        """The state once no sync is due, and the pane shows the note `name` if one is given."""
        return self.state_when(
            lambda s: s["synced"] and name in (None, (s["note"] or {}).get("id"))
        )

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)


@contextmanager
def serving(model, flags=("--no-browser",), module="linktopics"):
    command = [sys.executable, "-m", module, "serve", model, "--threads", "1", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process)
        finally:
            process.kill()
