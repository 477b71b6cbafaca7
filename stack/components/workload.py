"""One of the stack's own pods, as a Deployment."""

from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from stack.components.gate import Gate, gate, settled
from stack.components.site import NO_WAIT, Site, child, name_label
from stack.engine.health import Health
from stack.engine.pods import is_ready, pod_delay, pod_failure
from stack.errors import refusal

_TIMEOUT = 600


def workload(
    parent: pulumi.Resource, site: Site, name: str, pod: Any, after: Gate, *, alone: bool = False
) -> Gate:
    """Pulumi's own wait would sit out ten minutes on a pod that crashes, and never look at it again."""
    pod["metadata"]["labels"] |= name_label(name)
    deployment = k8s.apps.v1.Deployment(
        name,
        metadata=site.metadata(name, annotations=NO_WAIT),
        spec={
            "selector": {"match_labels": name_label(name)},
            "strategy": {"type": "Recreate" if alone else "RollingUpdate"},
            "template": pod,
        },
        opts=child(parent, depends_on=after),
    )

    def ask() -> Health:
        namespace = site.namespace
        live = namespace.cluster.get(namespace.path(f"deployments/{name}", "apis/apps/v1"))
        if not live:
            return Health("failed", "it is gone from the cluster; run `pulumi up --refresh`")
        status, pods = live["status"], namespace.pods(f"app.kubernetes.io/name={name}")
        newest = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
        if (
            status.get("observedGeneration") != live["metadata"]["generation"]
            or not status.get("updatedReplicas")
            or not newest
        ):
            return Health("starting", "; ".join(c.get("message", "") for c in status.get("conditions", ())))
        if len(pods) == 1 and is_ready(newest):
            return Health("healthy")
        failure = pod_failure(namespace, newest)
        return (
            Health("failed", failure)
            if failure
            else Health("starting", pod_delay(newest) or "it is not ready")
        )

    async def wait() -> None:
        if (health := await settled(ask, _TIMEOUT, parent)).state == "failed":
            hint = f"look at: kubectl --namespace {site.namespace.name} logs deployment/{name}"
            raise refusal(f"{name} does not run: {health.detail}", hint)

    return gate(deployment, then=wait)
