"""The real server, as a process on loopback."""

import json
import os
import re
import subprocess
import sys
import time

import httpx
import psutil

from mitocount_bridge.client import Client


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Server:
    def __init__(self, home, *options, **popen):
        self.home, self.options, self.popen = home, [str(each) for each in options], popen
        home.mkdir(exist_ok=True)
        self.log = home / "log.txt"
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "mitocount_bridge", "serve", "--port", "0", *self.options],
                env={**os.environ, "MITOCOUNT_HOME": str(self.home)},
                stderr=log,
                **self.popen,
            )

        def address():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"serving on (\S+);", self.log.read_text())

        self.url = until(address)[1]
        self.token = json.loads((self.home / "server.json").read_text())["token"]
        self.client = Client(self.url, self.token)
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=f"{self.url}/v1", headers=headers, timeout=120, trust_env=False)

    def submit(self, slide, **more):
        reply = self.http.post("jobs", json={"source": "path", "path": str(slide), **more})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def finished(self, job_id):
        until(lambda: self.client.job(job_id).state not in ("queued", "running"))
        return self.client.job(job_id)

    def worker(self):
        """The one child that runs at a lower priority."""
        server = psutil.Process(self.process.pid)
        return until(lambda: [each for each in server.children() if each.nice() > server.nice()])[0]

    def kill(self):
        children = psutil.Process(self.process.pid).children()
        self.process.kill()
        self.process.wait()
        self.http.close()
        until(lambda: all(not each.is_running() or each.status() == "zombie" for each in children))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
