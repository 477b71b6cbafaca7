"""A session cluster at a local address: the embedded one, or a stack's through a port-forward."""

from functools import cached_property
from pathlib import Path
from typing import Any

import requests

from stack.engine.flink_api import FlinkApi, UnreachableError
from stack.engine.http import local_session
from stack.engine.java import runner_jar
from stack.engine.java_errors import root_cause
from stack.engine.process import LOOPBACK
from stack.plan.model import Json

_TIMEOUT = 300


class FlinkSession:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://{LOOPBACK}:{port}"
        self.api = FlinkApi(self._call)

    def answers(self) -> bool:
        try:
            self.api.get("/overview")
        except UnreachableError:
            return False
        return True

    def submit(self, launch_file: str) -> str:
        """Start the runner on a launch file that the cluster can read. Returns Flink's id of the job."""
        request = {"entryClass": "weir.Runner", "programArgsList": [launch_file]}
        return str(self._call("POST", f"/jars/{self._runner}/run", request)["jobid"])

    @cached_property
    def _runner(self) -> str:
        with runner_jar().open("rb") as jar:
            return Path(self._call("POST", "/jars/upload", None, {"jarfile": jar})["filename"]).name

    def _call(self, method: str, path: str, body: Json | None, files: Any = None) -> Any:
        try:
            with local_session() as http:
                reply = http.request(method, self.url + path, json=body, files=files, timeout=_TIMEOUT)
        except requests.RequestException as error:
            raise UnreachableError(f"Flink does not answer at {self.url}") from error
        if not reply.ok:
            raise UnreachableError(root_cause("\n".join(reply.json()["errors"])))
        return reply.json()
