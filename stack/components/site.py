"""Where a stack's resources go, and what all of its pods have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from stack.engine.keeper_pod import STATE_PATH
from stack.engine.namespace import STACK_LABEL, Namespace

# The user of Flink's image. The keeper shares its files, and so its id.
FLINK_USER = 9999
STATE_CLAIM = "weir-state"
_MOUNTS_STATE = {"weir/mounts-state": "true"}
NO_PRIVILEGES = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
# Unlike skipAwait, this still waits for a deletion.
NO_WAIT = {"pulumi.com/waitFor": "jsonpath={.metadata.name}"}
# Pulumi deletes in the foreground, which takes an operator's children away before it has tidied up.
DELETE_IN_BACKGROUND = {"pulumi.com/deletionPropagationPolicy": "background"}


@dataclass(frozen=True)
class Site:
    namespace: Namespace
    stack: str
    """The value of the label that marks the stack's objects."""
    protected: bool
    pull_secret: str | None = None
    state_is_shared: bool = False

    def metadata(
        self, name: str | None, labels: Mapping[str, str] = {}, annotations: Mapping[str, str] = {}
    ) -> Any:
        metadata = {"namespace": self.namespace.name, "labels": {STACK_LABEL: self.stack, **labels}}
        return (
            metadata
            | ({"name": name} if name else {})
            | ({"annotations": dict(annotations)} if annotations else {})
        )

    def pod(
        self,
        container: Mapping[str, Any],
        *,
        labels: Mapping[str, str] = {},
        user: int = FLINK_USER,
        mounts_state: bool = False,
        volumes: Sequence[Mapping[str, Any]] = (),
        first: Mapping[str, Any] | None = None,
        **spec: Any,
    ) -> Any:
        """A pod template that meets the restricted Pod Security level. `first` is an init container."""

        def hardened(container: Mapping[str, Any]) -> dict[str, Any]:
            state = [{"name": "state", "mountPath": STATE_PATH}] if mounts_state else []
            return {
                **container,
                "volumeMounts": [*state, *container.get("volumeMounts", ())],
                "securityContext": NO_PRIVILEGES,
            }

        if mounts_state:
            labels = {**labels, **_MOUNTS_STATE}
            volumes = [{"name": "state", "persistentVolumeClaim": {"claimName": STATE_CLAIM}}, *volumes]
        if mounts_state and not self.state_is_shared:
            together = {
                "labelSelector": {"matchLabels": _MOUNTS_STATE},
                "topologyKey": "kubernetes.io/hostname",
            }
            spec["affinity"] = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}}
        if first:
            spec["initContainers"] = [hardened(first)]
        if self.pull_secret:
            spec["imagePullSecrets"] = [{"name": self.pull_secret}]
        security = {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "fsGroup": user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        return {
            "metadata": {"labels": dict(labels)},
            "spec": {
                "containers": [hardened(container)],
                "volumes": list(volumes),
                "securityContext": security,
                "enableServiceLinks": False,
                **spec,
            },
        }


def name_label(name: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": name}


def resources(cpu: str, memory: str) -> dict[str, Any]:
    """No CPU limit: it would only slow a start."""
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}}


def child(parent: pulumi.Resource, **options: Any) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(parent=parent, **options)
