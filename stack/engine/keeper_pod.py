"""Requests to the keeper, in its pod. They go by `exec`, so it listens on no port."""

import json
from dataclasses import dataclass

from stack.engine.namespace import Namespace
from stack.engine.pods import is_ready
from stack.errors import refusal
from stack.plan.model import Json

KEEPER = "weir-keeper"
STATE_PATH = "/state"
KEEPER_COMMAND = ("python", "-m", "stack.keeper", STATE_PATH)
_TIMEOUT = 300


@dataclass(frozen=True)
class KeeperPod:
    namespace: Namespace

    def find(self) -> str | None:
        pods = filter(is_ready, self.namespace.pods(f"app.kubernetes.io/name={KEEPER}"))
        newest = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
        return newest["metadata"]["name"] if newest else None

    def ask(self, request: str, **parameters: object) -> Json:
        if not (pod := self.find()):
            hint = f"look at: kubectl --namespace {self.namespace.name} describe deployment {KEEPER}"
            raise refusal("the keeper's pod is not running", hint)
        path, line = self.namespace.path(f"pods/{pod}"), json.dumps([request, parameters])
        reply: Json = json.loads(
            self.namespace.cluster.execute(path, [*KEEPER_COMMAND, "answer"], line, _TIMEOUT)
        )
        return reply
