"""The volume that holds every job's state, and the pod that looks after it."""

import pulumi
import pulumi_kubernetes as k8s

from stack.components.account import service_account
from stack.components.gate import gate
from stack.components.images import Image
from stack.components.site import NO_WAIT, STATE_CLAIM, Site, child
from stack.components.workload import workload
from stack.config import StateVolume
from stack.engine.keeper_pod import KEEPER, KEEPER_COMMAND
from stack.plan.bind import Target

MARKER = "weir-stack"


class Keeper(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        site: Site,
        storage: StateVolume,
        image: Image,
        sweep: Target | None,
        opts: pulumi.ResourceOptions,
    ) -> None:
        """`sweep` is the outside Kafka from which a destroyed stack takes its topics away."""
        super().__init__("weir:index:Keeper", name, None, opts)
        claim: k8s.core.v1.PersistentVolumeClaimSpecArgsDict = {
            "access_modes": ["ReadWriteMany" if storage.shared else "ReadWriteOnce"],
            "resources": {"requests": {"storage": storage.size}},
        }
        if storage.storage_class:
            claim["storage_class_name"] = storage.storage_class
        volume = k8s.core.v1.PersistentVolumeClaim(
            STATE_CLAIM,
            # Most classes bind a claim only when a pod needs it.
            metadata=site.metadata(STATE_CLAIM, annotations=NO_WAIT),
            spec=claim,
            opts=child(self, protect=site.protected),
        )
        rules: list[k8s.rbac.v1.PolicyRuleArgsDict] = [
            {"api_groups": [""], "resources": ["configmaps"], "resource_names": [MARKER], "verbs": ["get"]}
        ]
        account = service_account(self, site, KEEPER, rules)
        arguments = ["stand-by", *(["--sweep", MARKER, sweep.kafka, sweep.scope] if sweep else [])]
        container = {
            "name": "keeper",
            "image": image.name,
            "command": [*KEEPER_COMMAND, *arguments],
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "512Mi"}},
        }
        pod = site.pod(
            container, mounts_state=True, serviceAccountName=KEEPER, terminationGracePeriodSeconds=90
        )
        running = workload(self, site, KEEPER, pod, gate(volume, account, image.ready))
        # Deleted after all that uses Kafka and before the keeper, which so tells a destroy from a restart.
        marker = k8s.core.v1.ConfigMap(
            MARKER, metadata=site.metadata(MARKER), opts=child(self, depends_on=running)
        )
        self.ready = gate(marker, running)
        self.register_outputs({})
