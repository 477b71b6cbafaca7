"""The Flink operator, and the account that Flink's own pods run under."""

import pulumi
import pulumi_kubernetes as k8s

from stack import versions
from stack.components.account import service_account
from stack.components.gate import gate
from stack.components.helm import operator_release
from stack.components.site import NO_PRIVILEGES, Site
from stack.config import Operator

FLINK_ACCOUNT = "weir-flink"

_TUNING = {
    # The defaults add about 20 s to each upgrade.
    "reconcile.interval": "5 s",
    "observer.progress-check.interval": "500 ms",
    "observer.rest-ready.delay": "500 ms",
    "rate-limiter.limit": "0",
    "retry.initial.interval": "1 s",
    "retry.max.interval": "15 s",
}


class FlinkOperator(pulumi.ComponentResource):
    def __init__(self, name: str, site: Site, settings: Operator, opts: pulumi.ResourceOptions) -> None:
        super().__init__("weir:index:FlinkOperator", name, None, opts)
        everything = ["get", "list", "watch", "create", "update", "patch", "delete"]
        rules: list[k8s.rbac.v1.PolicyRuleArgsDict] = [
            {"api_groups": [""], "resources": ["pods", "configmaps"], "verbs": everything},
            {"api_groups": ["apps"], "resources": ["deployments"], "verbs": ["get", "delete"]},
            {"api_groups": ["apps"], "resources": ["deployments/finalizers"], "verbs": ["update"]},
        ]
        parts: list[pulumi.Resource] = [service_account(self, site, FLINK_ACCOUNT, rules)]
        if settings.install:
            official = {
                "chart": "flink-kubernetes-operator",
                "version": versions.FLINK_OPERATOR,
                "repository_opts": {
                    "repo": versions.FLINK_OPERATOR_REPOSITORY.format(version=versions.FLINK_OPERATOR)
                },
            }
            tuning = "".join(f"kubernetes.operator.{key}: {value}\n" for key, value in _TUNING.items())
            values = {
                # The webhook is all that needs cert-manager.
                "webhook": {"create": False},
                "watchNamespaces": [site.namespace.name],
                # The chart's own job account would outlive the release.
                "jobServiceAccount": {"create": False},
                "rbac": {"jobRole": {"create": False}, "jobRoleBinding": {"create": False}},
                "defaultConfiguration": {"flink-conf.yaml": tuning},
                "jvmArgs": {"operator": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MaxRAMPercentage=50"},
                "operatorPod": {
                    "resources": {"requests": {"cpu": "50m", "memory": "512Mi"}, "limits": {"memory": "1Gi"}}
                },
                "podSecurityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
                "operatorSecurityContext": NO_PRIVILEGES,
                "operatorHealth": {"startupProbe": {"periodSeconds": 1, "failureThreshold": 300}},
            }
            parts.append(
                operator_release(self, site, "flink-kubernetes-operator", settings, official, values)
            )
        self.ready = gate(*parts)
        self.register_outputs({})
