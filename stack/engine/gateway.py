"""Flink's SQL Gateway, as a local process that is started when first needed."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import requests

from stack.engine import toolchain
from stack.engine.http import local_session
from stack.engine.java import QUICK_START, flink_command
from stack.engine.java_errors import causes
from stack.engine.process import LOOPBACK, Process, free_ports, is_listening

STATEMENT_TIMEOUT = 300


class FlinkError(Exception):
    """Flink refused a statement."""

    def __init__(self, trace: str) -> None:
        self.causes = causes(trace)
        super().__init__(self.causes[-1])


class Gateway:
    def __init__(self) -> None:
        self._resources = ExitStack()
        self._http = self._resources.enter_context(local_session())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def scratch(self) -> Path:
        """A folder that the gateway can write, and that goes with it."""
        return Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="weir-planner-")))

    @contextmanager
    def session(self, settings: Mapping[str, str]) -> Iterator["Session"]:
        path = "/v3/sessions/" + self.call("POST", "/v3/sessions", {"properties": settings})["sessionHandle"]
        try:
            yield Session(self, path)
        except FlinkError:
            self.call("DELETE", path)
            raise
        self.call("DELETE", path)

    def call(self, method: str, path: str, body: object = None) -> Any:
        process, url = self._started
        try:
            reply = self._http.request(method, url + path, json=body, timeout=STATEMENT_TIMEOUT).json()
        except requests.RequestException:
            raise process.failure("stopped answering", "run the command again") from None
        if "errors" in reply:
            raise FlinkError("\n".join(reply["errors"]))
        return reply

    @cached_property
    def _started(self) -> tuple[Process, str]:
        (port,) = free_ports(1)
        (self.scratch / "config.yaml").write_text("{}")
        jars = list(toolchain.gateway_jars().iterdir())
        command = [
            # The planner recurses once for each term of a long UNION or OR.
            *flink_command(self.scratch, *QUICK_START, "-Xss16m", "-Xmx2g", extra_jars=jars),
            "org.apache.flink.table.gateway.SqlGateway",
            f"-Dsql-gateway.endpoint.rest.address={LOOPBACK}",
            f"-Dsql-gateway.endpoint.rest.bind-address={LOOPBACK}",
            f"-Dsql-gateway.endpoint.rest.port={port}",
            "-Dsql-gateway.session.idle-timeout=0",
        ]
        environment = {"FLINK_CONF_DIR": str(self.scratch)}
        process = Process("Flink's planner", command, self.scratch / "log", env=environment)
        self._resources.enter_context(process).wait_until(lambda: is_listening(port))
        return process, f"http://{LOOPBACK}:{port}"


class Session:
    def __init__(self, gateway: Gateway, path: str) -> None:
        self.gateway = gateway
        self.path = path

    def execute(self, statement: str) -> list[list[Any]]:
        """Run a statement that ends, and return its rows."""
        handle = self.gateway.call("POST", f"{self.path}/statements", {"statement": statement})
        page = f"{self.path}/operations/{handle['operationHandle']}/result/0"
        rows: list[list[Any]] = []
        started = time.monotonic()
        while True:
            reply = self.gateway.call("GET", page)
            if reply["resultType"] == "NOT_READY":
                if (waited := time.monotonic() - started) > STATEMENT_TIMEOUT:
                    raise FlinkError(f"Flink's planner did not finish within {STATEMENT_TIMEOUT} s")
                time.sleep(min(0.002 + waited / 10, 0.05))
                continue
            rows += [row["fields"] for row in reply["results"]["data"]]
            if not (page := reply.get("nextResultUri")):
                return rows
