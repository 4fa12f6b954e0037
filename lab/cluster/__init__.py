"""A real Kubernetes cluster and Redis on loopback, for the demo, the tests and the benchmarks.

The caller (`lifecycle`) starts a `supervisor`, which runs Redis and `services` and cleans up after them. `services`
runs the control plane and the nodes, inside namespaces of its own when one node is real. See docs/lab.md.
"""

from lab.cluster.errors import LabError
from lab.cluster.handle import Lab
from lab.cluster.images import APP_IMAGES, BUSYBOX_IMAGES, CHECKOUT_IMAGES
from lab.cluster.lifecycle import attach_lab, bring_down, bring_up, start_lab
from lab.cluster.programs import redis_server_path
from lab.cluster.simulated import SIMULATED_LABEL, SIMULATED_TOLERATION
from lab.cluster.state import NODE_NAME

__all__ = [
    "APP_IMAGES",
    "BUSYBOX_IMAGES",
    "CHECKOUT_IMAGES",
    "NODE_NAME",
    "SIMULATED_LABEL",
    "SIMULATED_TOLERATION",
    "Lab",
    "LabError",
    "attach_lab",
    "bring_down",
    "bring_up",
    "redis_server_path",
    "start_lab",
]
