"""One SQL file, as an application-mode FlinkDeployment."""

import asyncio
import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from stack.components.flink_spec import MAIN_CONTAINER, FlinkPlatform, flink_deployment, flink_spec
from stack.components.gate import Gate, gate, settled
from stack.components.site import child
from stack.engine.deployment_watch import DeploymentWatch
from stack.engine.health import HealthWatch
from stack.engine.keeper_pod import KEEPER_COMMAND, STATE_PATH, KeeperPod
from stack.engine.namespace import JOB_LABEL, VERSION_LABEL, version_object_name
from stack.engine.upgrade import Upgrade
from stack.errors import WeirError
from stack.keeper.store import VERSION_FILE, state_settings
from stack.plan.flow import endless_sources
from stack.plan.sizing import size_of
from stack.rollout.report import failed
from stack.rollout.rollout import Step
from stack.rollout.version import Version

_VERSION_PATH = "/weir/version"
_LAUNCH_PATH = "/weir/launch"
_LAUNCH_FILE = f"{_LAUNCH_PATH}/launch.json.gz"
# The runner applies a job's other settings. These must be known before it starts.
_PROCESS_SETTINGS = ("jobmanager.", "taskmanager.", "state.backend.", "execution.checkpointing.interval")


@dataclass(frozen=True)
class SqlJobArgs:
    step: Step
    upgrade: Upgrade
    secrets: Mapping[str, str]
    after: Gate


class SqlJob(pulumi.ComponentResource):
    def __init__(
        self, name: str, platform: FlinkPlatform, args: SqlJobArgs, opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__("weir:index:SqlJob", name, None, opts)
        self._platform, self._step = platform, args.step
        site, version = platform.site, args.step.version
        shipped_name = version_object_name(name, version.id)
        shipped = k8s.core.v1.ConfigMap(
            # Its own resource for each version: a failed update then leaves the one before untouched.
            shipped_name,
            metadata=site.metadata(shipped_name, {JOB_LABEL: name}),
            immutable=True,
            binary_data={VERSION_FILE: base64.b64encode(version.packed).decode()},
            # The name fixes the content, but another zlib may compress it to other bytes.
            opts=child(self, ignore_changes=["binaryData"]),
        )
        spec = _job_spec(platform, version, self._environment(name, args.secrets), args.upgrade)
        labels = {JOB_LABEL: name, VERSION_LABEL: version.id}
        after = gate(shipped, platform.ready, args.after)
        deployment = flink_deployment(self, site, name, labels, args.upgrade.frozen_spec or spec, after)
        self.ready = gate(deployment, then=self._wait)
        self.url = f"http://{name}-rest.{site.namespace.name}.svc:8081"
        self.register_outputs({"version": version.id, "url": self.url})

    def _environment(self, name: str, secrets: Mapping[str, str]) -> list[Any]:
        if not secrets:
            return []
        # Pulumi names the Secret, and gives it a new name for new values, which restarts the job.
        secret = k8s.core.v1.Secret(
            f"{name}-secrets",
            metadata=self._platform.site.metadata(None, {JOB_LABEL: name}),
            immutable=True,
            string_data=pulumi.Output.secret({f"WEIR_SECRET_{key}": value for key, value in secrets.items()}),
            opts=child(self),
        )
        return [{"secretRef": {"name": pulumi.Output.unsecret(secret.metadata.name)}}]

    async def _wait(self) -> None:
        step, namespace = self._step, self._platform.site.namespace
        if step.is_unchanged and step.change.record.finished:
            return
        watch = DeploymentWatch(
            namespace, step.job.name, HealthWatch(bounded=not endless_sources(step.job.program))
        )
        health = await settled(watch.ask, self._platform.timeout, self)
        if health.state == "failed":
            raise WeirError(failed(step.job, health.detail))
        if health.state == "finished":
            ask = KeeperPod(namespace).ask
            await asyncio.to_thread(
                ask, "mark_finished", lineage=step.version.lineage, version=step.version.id
            )


def _job_spec(
    platform: FlinkPlatform, version: Version, secrets: list[Any], upgrade: Upgrade
) -> dict[str, Any]:
    site, settings = platform.site, version.launch["settings"]
    parallelism = int(settings["parallelism.default"])
    configuration = {
        **{key: value for key, value in settings.items() if key.startswith(_PROCESS_SETTINGS)},
        **state_settings(PurePosixPath(STATE_PATH), version.lineage, version.id),
        "high-availability.type": "kubernetes",
        "high-availability.storageDir": f"file://{STATE_PATH}/ha",
        # The keeper prunes, since it knows which savepoints are still needed.
        "kubernetes.operator.savepoint.cleanup.enabled": "false",
        # Native savepoints are written and restored as files, not key by key.
        "kubernetes.operator.savepoint.format.type": "NATIVE",
    }
    if endless_sources(version.program):
        # TaskManagers then start while the JobManager is still reading the plan.
        configuration["slotmanager.number-of-slots.min"] = str(parallelism)
    spec = flink_spec(platform, size_of(version.program), configuration)

    launch = {"name": "launch", "mountPath": _LAUNCH_PATH}
    choose_state = {
        "name": "choose-state",
        "image": platform.keeper.name,
        "command": [*KEEPER_COMMAND, "start", f"{_VERSION_PATH}/{VERSION_FILE}", _LAUNCH_FILE],
        "volumeMounts": [launch, {"name": "version", "mountPath": _VERSION_PATH}],
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}},
    }
    spec["taskManager"]["podTemplate"] = site.pod(
        {"name": MAIN_CONTAINER}, labels={JOB_LABEL: version.job}, mounts_state=True
    )
    spec["jobManager"]["podTemplate"] = site.pod(
        {"name": MAIN_CONTAINER, "volumeMounts": [launch], "envFrom": secrets},
        labels={JOB_LABEL: version.job},
        mounts_state=True,
        first=choose_state,
        volumes=[
            {"name": "version", "configMap": {"name": version_object_name(version.job, version.id)}},
            {"name": "launch", "emptyDir": {}},
        ],
    )
    job = {
        "jarURI": "local:///opt/weir/weir-runner.jar",
        "entryClass": "weir.Runner",
        "args": [_LAUNCH_FILE],
        "parallelism": parallelism,
        "upgradeMode": upgrade.mode,
    }
    return spec | {"job": job, "restartNonce": upgrade.restart_nonce}
