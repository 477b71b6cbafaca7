"""The keeper's pod between requests. `pulumi destroy` runs no program, so the last tidying happens here."""

import os
import signal
import ssl
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from stack.keeper.requests import created_topics

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def stand_by(root: Path, sweep: list[str] | None) -> None:
    """Wait for SIGTERM.

    `sweep` is given for a disposable stack on an outside Kafka: a ConfigMap that `pulumi destroy` deletes
    before the keeper, the brokers, and the prefix of the stack's groups and transactions. The pod also
    ends for a new image or a drained node, but then the ConfigMap is still there, and nothing is touched.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    signal.sigwait([signal.SIGTERM])
    if not (sweep and _is_gone(sweep[0])):
        return

    from stack.keeper.broker import connect

    _, bootstrap, scope = sweep
    with connect(bootstrap) as broker:
        broker.settle_transactions(scope, last_checkpoint=0)
        existing = broker.describe({file.stem for file in root.glob("topics/*.json")})
        broker.delete_topics(sorted(created_topics(root, existing)))
        broker.delete_groups(scope)


def _is_gone(config_map: str) -> bool:
    namespace, token = (_ACCOUNT / "namespace").read_text(), (_ACCOUNT / "token").read_text()
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    request = urllib.request.Request(
        f"https://{server}/api/v1/namespaces/{namespace}/configmaps/{config_map}",
        headers={"Authorization": f"Bearer {token}"},
    )
    trust = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
    try:
        urllib.request.urlopen(request, timeout=20, context=trust).close()
    except urllib.error.HTTPError as error:
        return error.code == HTTPStatus.NOT_FOUND
    return False
