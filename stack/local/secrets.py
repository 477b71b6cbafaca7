"""Secrets for local jobs. Only Pulumi can decrypt the stack's own, so the environment gives them."""

import os
from collections.abc import Sequence

from stack.errors import Fault, WeirError
from stack.plan.job import Job
from stack.rollout.topics import secrets_of


def require_secrets(jobs: Sequence[Job]) -> None:
    faults = [
        Fault(
            f"the secret '{name}' has no value here", f"export WEIR_SECRET_{name}", job.place_of(table, key)
        )
        for job in jobs
        for name, (table, key) in secrets_of(job).items()
        if f"WEIR_SECRET_{name}" not in os.environ
    ]
    if faults:
        raise WeirError(*faults)
