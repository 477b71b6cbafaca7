"""A stack's names and addresses. They follow from its settings, so commands need no Pulumi to find them."""

import re

from stack import versions
from stack.config import Settings
from stack.digest import digest
from stack.plan.bind import Target

KAFKA_CLUSTER = "weir"
KAFKA_PORT = 9092
REGISTRY = "weir-registry"
REGISTRY_PORT = 8080
SESSION = "weir-session"


def stack_label(project: str, stack: str) -> str:
    """`<project>-<stack>`, as a DNS label. Where that changes it, a hash keeps stacks apart."""
    name = f"{project}-{stack}"
    label = re.sub(r"[^a-z0-9]+", "-", name.lower())[:56].strip("-")
    return label if label == name else f"{label}-{digest(name, 6)}"


def stack_target(label: str, settings: Settings) -> Target:
    namespace = settings.namespace or label
    return Target(
        f"{label}.",
        settings.kafka.bootstrap or f"{KAFKA_CLUSTER}-kafka-bootstrap.{namespace}.svc:{KAFKA_PORT}",
        f"http://{REGISTRY}.{namespace}.svc:{REGISTRY_PORT}{versions.REGISTRY_API}",
        settings.kafka.transaction_timeout_ms,
        settings.flink.checkpoint_interval,
    )
