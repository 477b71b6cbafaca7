"""The node's default StorageClass: a folder for each claim, removed once it is released."""

import contextlib
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from kubernetes import client, config, watch

_CLASS = "standard"
_PROVISIONER = "weir.test/host-path"


def main(volumes: Path) -> None:
    config.load_kube_config()
    core = client.CoreV1Api()
    metadata = {"name": _CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    with _unless(HTTPStatus.CONFLICT):
        client.StorageV1Api().create_storage_class({"metadata": metadata, "provisioner": _PROVISIONER})

    failed = threading.Event()

    def follow(listing: Callable[..., Any], handle: Callable[[client.CoreV1Api, Path, Any], None]) -> None:
        try:
            for event in watch.Watch().stream(listing):
                if event["type"] != "DELETED":
                    handle(core, volumes, event["object"])
        finally:
            failed.set()

    for pair in (
        (core.list_persistent_volume_claim_for_all_namespaces, _provision),
        (core.list_persistent_volume, _reclaim),
    ):
        threading.Thread(target=follow, args=pair, daemon=True).start()
    # The node restarts this process, and a new watch begins with everything that exists.
    failed.wait()


def _provision(core: client.CoreV1Api, volumes: Path, claim: Any) -> None:
    if claim.spec.storage_class_name != _CLASS or claim.spec.volume_name or claim.metadata.deletion_timestamp:
        return
    folder = volumes / f"pvc-{claim.metadata.uid}"
    folder.mkdir(parents=True, exist_ok=True)
    # Kubernetes does not apply a pod's fsGroup to a host path.
    folder.chmod(0o777)
    volume = {
        "metadata": {"name": folder.name, "annotations": {"pv.kubernetes.io/provisioned-by": _PROVISIONER}},
        "spec": {
            "storageClassName": _CLASS,
            "accessModes": claim.spec.access_modes,
            "capacity": claim.spec.resources.requests,
            "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": str(folder)},
            "claimRef": {key: getattr(claim.metadata, key) for key in ("namespace", "name", "uid")},
        },
    }
    with _unless(HTTPStatus.CONFLICT):
        core.create_persistent_volume(volume)


def _reclaim(core: client.CoreV1Api, volumes: Path, volume: Any) -> None:
    ours = (
        volume.spec.storage_class_name == _CLASS and volume.spec.persistent_volume_reclaim_policy == "Delete"
    )
    if ours and volume.status.phase == "Released":
        shutil.rmtree(volumes / volume.metadata.name, ignore_errors=True)
        with _unless(HTTPStatus.NOT_FOUND):
            core.delete_persistent_volume(volume.metadata.name)


@contextlib.contextmanager
def _unless(status: HTTPStatus) -> Iterator[None]:
    """Ignore the answer that means the work was already done."""
    try:
        yield
    except client.ApiException as error:
        if error.status != status:
            raise


if __name__ == "__main__":
    main(Path(sys.argv[1]))
