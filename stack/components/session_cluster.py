"""A Flink cluster for trying queries. It has no TaskManager until one runs."""

import pulumi

from stack.components.flink_spec import MAIN_CONTAINER, FlinkPlatform, flink_deployment, flink_spec
from stack.components.gate import Gate, gate, settled
from stack.engine.deployment_watch import DeploymentWatch
from stack.engine.keeper_pod import STATE_PATH
from stack.errors import refusal
from stack.plan.sizing import session_size
from stack.rollout.addresses import SESSION


class SessionCluster(pulumi.ComponentResource):
    def __init__(self, name: str, platform: FlinkPlatform, after: Gate, opts: pulumi.ResourceOptions) -> None:
        super().__init__("weir:index:SessionCluster", name, None, opts)
        site = platform.site
        configuration = {
            "execution.checkpointing.dir": f"file://{STATE_PATH}/session/checkpoints",
            "execution.checkpointing.savepoint-dir": f"file://{STATE_PATH}/session/savepoints",
            "taskmanager.numberOfTaskSlots": "4",
            # Otherwise a query that was left running holds up a destroy for ever.
            "kubernetes.operator.session.deletion.block-on-unmanaged-jobs": "false",
        }
        pod = site.pod({"name": MAIN_CONTAINER}, mounts_state=True)
        spec = flink_spec(platform, session_size(), configuration) | {"podTemplate": pod}
        deployment = flink_deployment(self, site, SESSION, {}, spec, gate(platform.ready, after))

        async def wait() -> None:
            health = await settled(DeploymentWatch(site.namespace, SESSION, None).ask, platform.timeout, self)
            if health.state == "failed":
                hint = (
                    f"look at: kubectl --namespace {site.namespace.name} describe flinkdeployment {SESSION}"
                )
                raise refusal(f"the session cluster does not run: {health.detail}", hint)

        self.ready = gate(deployment, then=wait)
        self.url = f"http://{SESSION}-rest.{site.namespace.name}.svc:8081"
        self.register_outputs({"url": self.url})
