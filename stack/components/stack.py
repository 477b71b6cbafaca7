"""A whole environment: Kafka, the registry, Flink, and a job for each SQL file."""

import asyncio
import os
from dataclasses import asdict
from functools import partial
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from stack.components.flink_operator import FlinkOperator
from stack.components.flink_spec import FlinkPlatform
from stack.components.gate import Gate, gate
from stack.components.generator import Generator
from stack.components.images import Images
from stack.components.keeper import Keeper
from stack.components.latch import Latch
from stack.components.registry import Registry
from stack.components.session_cluster import SessionCluster
from stack.components.site import Site, child
from stack.components.sql_job import SqlJob, SqlJobArgs
from stack.components.strimzi_kafka import StrimziKafka
from stack.components.survey import STACK_TYPE, Survey
from stack.config import milliseconds
from stack.engine.handover import hand_over
from stack.engine.keeper_pod import STATE_PATH, KeeperPod
from stack.engine.namespace import STACK_LABEL
from stack.engine.upgrade import retire
from stack.plan.flow import topics_of
from stack.rollout.addresses import SESSION
from stack.rollout.report import describe_removal
from stack.rollout.rollout import Step
from stack.rollout.topics import secrets_of


class Stack(pulumi.ComponentResource):
    def __init__(self, name: str, survey: Survey, kubeconfig: pulumi.Input[str] | None) -> None:
        super().__init__(STACK_TYPE, name)
        self._survey = survey
        settings, namespace, target = survey.settings, survey.namespace, survey.target
        self._keeper = KeeperPod(namespace)
        site = Site(
            namespace,
            survey.label,
            not settings.disposable,
            settings.images.pull_secret,
            settings.flink.storage.shared,
        )
        inside = self._enter_namespace(site, kubeconfig)

        images = Images("images", settings.images, survey.builds, namespace.cluster, child(self))
        operator = FlinkOperator("flink-operator", site, settings.flink.operator, inside)
        external = settings.kafka.kind == "external"
        sweep = target if external and settings.disposable else None
        keeper = Keeper("keeper", site, settings.flink.storage, images.generator, sweep, inside)
        if external:
            topics = gate(keeper.ready, then=self._create_external_topics)
        else:
            topics = StrimziKafka("kafka", site, settings.kafka, survey.topics, inside).ready
        registry = Registry("registry", site, settings.registry, target, topics, inside)
        self._running = [registry.ready]
        if settings.generator.enabled:
            generator = Generator(
                "generator", site, settings.generator, images.generator, target, registry.ready, inside
            )
            self._running.append(generator.ready)

        timeout = milliseconds(settings.flink.ready_timeout) / 1000
        flink_ready = gate(operator.ready, keeper.ready, images.runner.ready)
        platform = FlinkPlatform(site, images.runner, images.generator, flink_ready, timeout)
        handed_over = {
            step.job.name: gate(keeper.ready, then=partial(self._hand_over, step, timeout))
            for step in survey.handovers
        }
        # A change to the session cluster restarts it, which must wait until its promoted jobs have left.
        vacated = gate(*handed_over.values())
        session = SessionCluster("session", platform, vacated, inside) if settings.flink.session else None
        jobs = self._deploy_jobs(platform, topics, registry.ready, handed_over, inside)
        everything = gate(flink_ready, *self._running, *([session.ready] if session else []))
        Latch("latch", child(self, depends_on=everything, protect=site.protected))

        self.outputs: dict[str, Any] = {
            "namespace": namespace.name,
            "kafka": target.kafka,
            "registry": target.registry,
            "session": session.url if session else None,
            "topics": sorted(survey.topics),
            "jobs": jobs,
        }
        self.register_outputs(
            {"cluster": survey.cluster_id, "context": namespace.cluster.context, "namespace": namespace.name}
        )

    def _enter_namespace(self, site: Site, kubeconfig: pulumi.Input[str] | None) -> pulumi.ResourceOptions:
        # Pulumi's SDK would copy the variable into the stack's state, where it is wrong for every other
        # machine, and a list of files is taken for one. The provider reads it by itself.
        ambient = os.environ.pop("KUBECONFIG", None)
        provider = k8s.Provider(
            "kubernetes",
            kubeconfig=kubeconfig,
            # A destroy runs no program, and must not follow the kubeconfig to another cluster.
            context=site.namespace.cluster.context,
            cluster_identifier=self._survey.cluster_id or None,
            # A killed update leaves objects that Pulumi's state does not know of.
            upsert_existing_objects=True,
            opts=child(self),
        )
        os.environ.update({"KUBECONFIG": ambient} if ambient else {})
        if not self._survey.owns_namespace:
            return child(self, providers=[provider])
        name = site.namespace.name
        created = k8s.core.v1.Namespace(
            name,
            metadata={"name": name, "labels": {STACK_LABEL: site.stack}},
            opts=child(self, provider=provider, protect=site.protected),
        )
        return child(self, providers=[provider], depends_on=[created])

    async def _create_external_topics(self) -> None:
        survey = self._survey
        topics = {name: asdict(spec) for name, spec in survey.topics.items()}
        released = survey.settings.topics.released
        ask = partial(
            self._keeper.ask, "ensure_topics", bootstrap=survey.target.kafka, topics=topics, released=released
        )
        await asyncio.to_thread(ask)

    async def _hand_over(self, step: Step, timeout: float) -> None:
        session = self._survey.namespace.flink(SESSION)
        await asyncio.to_thread(hand_over, step, session, self._keeper.ask, STATE_PATH, timeout)

    def _deploy_jobs(
        self,
        platform: FlinkPlatform,
        topics: Gate,
        registry: Gate,
        handed_over: dict[str, Gate],
        inside: pulumi.ResourceOptions,
    ) -> dict[str, Any]:
        survey = self._survey
        heirs = {step.change.record.job: step.job.name for step in survey.steps}
        retired = {}
        for name, live in survey.retiring.items():
            stop = partial(asyncio.to_thread, retire, survey.namespace, live, platform.timeout)
            retired[name] = gate(platform.ready, topics, then=stop)
            if name not in heirs:
                pulumi.log.info(describe_removal(name))

        emptied: dict[str, Gate] = {}
        outputs = {}
        for step in survey.steps:
            job, name = step.job, step.job.name
            if not step.is_unchanged:
                pulumi.log.info(step.describe())
            reads, writes = topics_of(job.program, "source", survey.topics), topics_of(job.program, "sink")
            after = [topics, *retired.values(), *(emptied[topic] for topic in reads if topic in emptied)]
            if name in handed_over:
                after.append(handed_over[name])
            if survey.target.registry in str(step.version.launch):
                after.append(registry)
            secrets = {key: survey.settings.secrets[key].get_secret_value() for key in secrets_of(job)}
            deployed = SqlJob(
                name, platform, SqlJobArgs(step, survey.upgrades[name], secrets, gate(*after)), inside
            )
            if step.change.decision == "rebuild":
                emptied |= dict.fromkeys(writes, deployed.ready)
            self._running.append(deployed.ready)
            outputs[name] = {
                "version": step.version.id,
                "url": deployed.url,
                "reads": reads,
                "writes": writes,
            }

        if changed := [step.version.lineage for step in survey.steps if not step.is_unchanged]:
            kept = survey.settings.flink.kept_savepoints
            gate(
                *self._running,
                then=partial(asyncio.to_thread, self._keeper.ask, "prune", names=changed, kept=kept),
            )
        return outputs
