"""Why a pod does not run."""

from stack.engine.java_errors import root_cause
from stack.engine.namespace import Namespace
from stack.plan.model import Json

# ErrImagePull is left out: the kubelet's first retry often succeeds.
_WILL_NOT_START = (
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
)


def is_ready(pod: Json) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", ()))


def pod_failure(namespace: Namespace, pod: Json) -> str | None:
    """A fault that waiting will not mend."""
    name, status = pod["metadata"]["name"], pod["status"]
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        waiting = container["state"].get("waiting", {})
        if waiting.get("reason") in _WILL_NOT_START:
            return f"pod {name} cannot start: {waiting.get('message', waiting['reason'])}"
        ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated", {})
        is_down = "running" not in container["state"] and ended.get("exitCode")
        if is_down and ended.get("reason") == "OOMKilled":
            return f"pod {name} ran out of memory"
        if is_down and container["restartCount"] >= 2:
            log = namespace.log_tail(name, container["name"], previous=bool(waiting))
            cause = root_cause(log) if "\n\tat " in log else " ".join(log.splitlines()[-1:])
            return f"pod {name} keeps crashing: {cause}"
    return None


def pod_delay(pod: Json) -> str | None:
    """What a pod is waiting for. A new node or volume may still come."""
    for condition in pod["status"].get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return f"pod {pod['metadata']['name']} is not scheduled: {condition.get('message', '')}"
    return None
