"""HTTP to Weir's own local processes."""

import requests


def local_session() -> requests.Session:
    session = requests.Session()
    # A proxy named in the environment cannot reach this machine's loopback.
    session.trust_env = False
    return session
