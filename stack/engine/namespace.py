"""What a stack has in its namespace right now."""

import base64
import json
import time
from dataclasses import dataclass
from typing import Any

from stack.engine.flink_api import FlinkApi, UnreachableError
from stack.engine.kubernetes import ClusterError, Kubernetes
from stack.errors import refusal
from stack.keeper.store import VERSION_FILE
from stack.plan.model import Json
from stack.rollout.version import Version

JOB_LABEL = "weir/job"
VERSION_LABEL = "weir/version"
STACK_LABEL = "weir/stack"

_FLINK = "apis/flink.apache.org/v1beta1"
_STRIMZI = "apis/kafka.strimzi.io/v1"


def version_object_name(job: str, version: str) -> str:
    return f"{job}-{version}"


@dataclass(frozen=True)
class Namespace:
    cluster: Kubernetes
    name: str

    def path(self, kind: str, api: str = "api/v1") -> str:
        return f"/{api}/namespaces/{self.name}/{kind}"

    def jobs(self) -> dict[str, Json]:
        found = self.cluster.list(self.path("flinkdeployments", _FLINK), JOB_LABEL)
        return {deployment["metadata"]["name"]: deployment for deployment in found}

    def flink_deployment(self, name: str) -> Json | None:
        deployment: Json | None = self.cluster.get(self.path(f"flinkdeployments/{name}", _FLINK))
        return deployment

    def is_half_deployed(self, name: str) -> bool:
        """Flink creates a JobManager's Deployment first, and then what its pod needs."""
        needed = f"configmaps/flink-config-{name}", f"configmaps/pod-template-{name}", f"services/{name}-rest"
        started = self.cluster.get(self.path(f"deployments/{name}", "apis/apps/v1"))
        return bool(started) and not all(self.cluster.get(self.path(part)) for part in needed)

    def redeploy(self, deployment: Json) -> None:
        """With no savepoint, which it could not take. The keeper finds the newest state."""
        spec = {"restartNonce": deployment["spec"].get("restartNonce", 0) + 1}
        if "job" in deployment["spec"]:
            spec["job"] = {"upgradeMode": "stateless"}
        path = self.path(f"flinkdeployments/{deployment['metadata']['name']}", _FLINK)
        self.cluster.request("PATCH", path, {"spec": spec})

    def delete_flink_deployment(self, name: str, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        if self.flink_deployment(name):
            self.cluster.request("DELETE", self.path(f"flinkdeployments/{name}", _FLINK))
        while self.flink_deployment(name):
            if time.monotonic() > deadline:
                raise refusal(
                    f"job {name} was not deleted within {timeout:.0f} s", "check the Flink operator"
                )
            time.sleep(0.3)

    def strimzi(self, kind: str) -> list[Json]:
        return self.cluster.list(self.path(kind, _STRIMZI), STACK_LABEL)

    def pods(self, labels: str) -> list[Json]:
        """Those that are not on their way out."""
        found = self.cluster.list(self.path("pods"), labels)
        return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]

    def log_tail(self, pod: str, container: str, *, previous: bool = False) -> str:
        query = f"container={container}&tailLines=2000&previous={str(previous).lower()}"
        try:
            return self.cluster.request("GET", self.path(f"pods/{pod}/log?{query}")).decode(errors="replace")
        except ClusterError:
            return ""

    def deployed_version(self, deployment: Json) -> Version | None:
        metadata = deployment["metadata"]
        name = version_object_name(metadata["name"], metadata["labels"][VERSION_LABEL])
        shipped = self.cluster.get(self.path(f"configmaps/{name}"))
        return Version.unpack(base64.b64decode(shipped["binaryData"][VERSION_FILE])) if shipped else None

    def flink(self, name: str) -> FlinkApi:
        """Through the API server's proxy, which needs no port-forward."""

        def call(method: str, path: str, body: Json | None) -> Any:
            proxy = self.path(f"services/{name}-rest:8081/proxy")
            try:
                return json.loads(self.cluster.request(method, proxy + path, body, timeout=10))
            except ClusterError as error:
                if error.status in (401, 403):
                    raise
                raise UnreachableError("its JobManager does not answer yet") from error

        return FlinkApi(call)
