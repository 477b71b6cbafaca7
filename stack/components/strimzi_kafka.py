"""Kafka in KRaft mode, and its topics, run by Strimzi."""

from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from stack import versions
from stack.components.gate import gate
from stack.components.helm import operator_release
from stack.components.site import DELETE_IN_BACKGROUND, Site, child, resources
from stack.config import Kafka
from stack.digest import digest
from stack.rollout.addresses import KAFKA_CLUSTER, KAFKA_PORT
from stack.rollout.topics import TopicSpec
from stack.script.folder import object_name

_WAIT_UNTIL_READY = {"pulumi.com/waitFor": "condition=Ready"}


def controllers_for(brokers: int) -> int:
    return 3 if brokers >= 3 else 1


class StrimziKafka(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        site: Site,
        settings: Kafka,
        topics: Mapping[str, TopicSpec],
        opts: pulumi.ResourceOptions,
    ) -> None:
        super().__init__("weir:index:StrimziKafka", name, None, opts)
        self._site = site
        operator = []
        if settings.operator.install:
            official = {"chart": versions.STRIMZI_CHART, "version": versions.STRIMZI}
            operator = [
                operator_release(self, site, "strimzi-kafka-operator", settings.operator, official, {})
            ]

        # Kafka fails without a pool, and a pool never reports Ready: so the pools first, with no wait.
        controllers = controllers_for(settings.brokers)
        sizes = {"controllers": controllers, "brokers": settings.brokers - controllers}
        pools = [
            self._resource("KafkaNodePool", pool, _pool(settings, pool, size, site.protected), {}, operator)
            for pool, size in sizes.items()
            if size
        ]
        kafka = self._resource(
            "Kafka", KAFKA_CLUSTER, _kafka(settings), _WAIT_UNTIL_READY | DELETE_IN_BACKGROUND, pools
        )
        # A topic's finalizer needs the Topic Operator, which goes with Kafka: so topics are deleted first.
        replicas = controllers_for(settings.brokers)
        created = [
            self._resource(
                "KafkaTopic",
                _object_name(topic),
                {
                    "topicName": topic,
                    "partitions": spec.partitions,
                    "replicas": replicas,
                    "config": spec.config,
                },
                _WAIT_UNTIL_READY,
                [kafka],
            )
            for topic, spec in topics.items()
        ]
        self.ready = gate(kafka, *created)
        self.register_outputs({})

    def _resource(
        self, kind: str, name: str, spec: Mapping[str, Any], annotations: Mapping[str, str], after: list[Any]
    ) -> pulumi.Resource:
        return k8s.apiextensions.CustomResource(
            name,
            api_version="kafka.strimzi.io/v1",
            kind=kind,
            metadata=self._site.metadata(name, {"strimzi.io/cluster": KAFKA_CLUSTER}, annotations),
            spec=spec,
            opts=child(self, depends_on=after, protect=self._site.protected),
        )


def _pool(settings: Kafka, name: str, size: int, keeps_data: bool) -> dict[str, Any]:
    volume = {
        "id": 0,
        "type": "persistent-claim",
        "size": settings.storage.size,
        "deleteClaim": not keeps_data,
    }
    if settings.storage.storage_class:
        volume["class"] = settings.storage.storage_class
    return {
        "replicas": size,
        "roles": ["controller", "broker"] if name == "controllers" else ["broker"],
        "storage": {"type": "jbod", "volumes": [volume | {"kraftMetadata": "shared"}]},
        "resources": resources("200m", settings.memory),
    }


def _kafka(settings: Kafka) -> dict[str, Any]:
    replicas = controllers_for(settings.brokers)
    in_sync = max(replicas - 1, 1)
    # The listener has no login, so only the namespace's own pods may reach it.
    listener = {
        "name": "plain",
        "port": KAFKA_PORT,
        "type": "internal",
        "tls": False,
        "networkPolicyPeers": [{"podSelector": {}}],
    }
    return {
        "kafka": {
            "version": versions.KAFKA,
            "listeners": [listener],
            "config": {
                "auto.create.topics.enable": False,
                "default.replication.factor": replicas,
                "min.insync.replicas": in_sync,
                "offsets.topic.replication.factor": replicas,
                "transaction.state.log.replication.factor": replicas,
                "transaction.state.log.min.isr": in_sync,
                "transaction.max.timeout.ms": settings.transaction_timeout_ms,
            },
        },
        "entityOperator": {"topicOperator": {"resources": resources("50m", "384Mi")}},
    }


def _object_name(topic: str) -> str:
    """Topics may differ in case or punctuation alone, which object names cannot."""
    name = object_name(topic, "topic", 56)
    return name if name == topic else f"{name}-{digest(topic, 6)}"
