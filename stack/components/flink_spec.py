"""What the FlinkDeployments of jobs and of the session cluster share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from stack import versions
from stack.components.flink_operator import FLINK_ACCOUNT
from stack.components.gate import Gate
from stack.components.images import Image
from stack.components.site import DELETE_IN_BACKGROUND, Site, child
from stack.engine.java import OPENED_PACKAGES, QUICK_START
from stack.plan.sizing import Size

MAIN_CONTAINER = "flink-main-container"

_CONFIGURATION = {
    "env.java.opts.all": " ".join(
        [*OPENED_PACKAGES, "-Dstdout.encoding=UTF-8", "-XX:SharedArchiveFile=/opt/weir/flink.jsa"]
    ),
    # A JobManager does little once it has started, so it starts fast rather than runs fast.
    "env.java.opts.jobmanager": " ".join(QUICK_START),
    # The operator's snapshot objects have no owner, and their finalizers would hold up a destroy.
    "kubernetes.operator.snapshot.resource.enabled": "false",
    "rest.cache.checkpoint-statistics.timeout": "200 ms",
    "web.refresh-interval": "500",
}
_LOGGING = """\
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
rootLogger.appenderRef.file.ref = file
appender.console.type = CONSOLE
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{ISO8601} %-5p %c{1} - %m%n
# Flink's web UI shows this file.
appender.file.type = RollingFile
appender.file.name = file
appender.file.fileName = ${sys:log.file}
appender.file.filePattern = ${sys:log.file}.%i
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %d{ISO8601} %-5p %c{1} - %m%n
appender.file.policy.type = SizeBasedTriggeringPolicy
appender.file.policy.size = 20MB
# An exactly-once sink makes a producer at each checkpoint, and Kafka would log its whole configuration.
logger.kafka.name = org.apache.flink.kafka.shaded
logger.kafka.level = WARN
logger.metrics.name = org.apache.flink.metrics.MetricGroup
logger.metrics.level = ERROR
"""


@dataclass(frozen=True)
class FlinkPlatform:
    """What Flink needs before it can run."""

    site: Site
    runner: Image
    keeper: Image
    ready: Gate
    timeout: float


def flink_spec(platform: FlinkPlatform, size: Size, configuration: Mapping[str, str]) -> dict[str, Any]:
    return {
        "flinkVersion": versions.FLINK_API,
        "image": platform.runner.name,
        "imagePullPolicy": "IfNotPresent",
        "serviceAccount": FLINK_ACCOUNT,
        "flinkConfiguration": {**_CONFIGURATION, **size.configuration, **configuration},
        "logConfiguration": {"log4j-console.properties": _LOGGING},
        "jobManager": {"resource": {"cpu": size.job_manager_cpu, "memory": size.job_manager_memory}},
        "taskManager": {"resource": {"cpu": size.task_manager_cpu, "memory": size.task_manager_memory}},
    }


def flink_deployment(
    parent: pulumi.Resource,
    site: Site,
    name: str,
    labels: Mapping[str, str],
    spec: Mapping[str, Any],
    after: Gate,
) -> pulumi.Resource:
    return k8s.apiextensions.CustomResource(
        name,
        api_version="flink.apache.org/v1beta1",
        kind="FlinkDeployment",
        # Git is the truth, also after someone's kubectl edit.
        metadata=site.metadata(name, labels, DELETE_IN_BACKGROUND | {"pulumi.com/patchForce": "true"}),
        spec=spec,
        opts=child(parent, depends_on=after),
    )
