"""What the cluster looked like when a test failed."""

from collections.abc import Iterator

from .cluster import Cluster

_LOG_LINES = 60
_EVENTS = 60


def describe(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Yield a title and a text for the pods, the end of each container's log, and the last events."""
    yield "pods", cluster.kubectl("get", "pods", "--all-namespaces", check=False)
    for pod in cluster.get("pods", "--all-namespaces")["items"]:
        namespace, name, status = pod["metadata"]["namespace"], pod["metadata"]["name"], pod["status"]
        for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
            title = f"log of {namespace}/{name}/{container['name']}"
            logs = ("logs", "-n", namespace, name, "-c", container["name"], f"--tail={_LOG_LINES}")
            if container["restartCount"]:
                yield f"previous {title}", cluster.kubectl(*logs, "--previous", check=False)
            yield title, cluster.kubectl(*logs, check=False)
    events = cluster.kubectl("events", "--all-namespaces", "--no-headers", check=False)
    of_workloads = [line for line in events.splitlines() if " Node/" not in line]
    yield "events", "\n".join(of_workloads[-_EVENTS:])
