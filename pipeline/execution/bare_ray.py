"""Starts a local Ray without its autoscaler, log monitor, dashboard and two agents.

A run uses none of these five Python processes, and they take most of Ray's start. Ray has no switch for them, so
this reaches into it, and only into the releases that it was tried on. Any other starts whole.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

TRIED_RELEASES = ("2.60.", "2.61.")

_SERVICES = ("start_monitor", "start_log_monitor", "start_api_server")
_AGENT_COMMAND = re.compile(r"^(--\w+_agent_command=).*", re.DOTALL)
_AGENT_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port", "runtime_env_agent_port")
_NO_PORT = -1
# The raylet ends if an agent does. In their place it gets a process that waits until the raylet's pipe closes.
_IDLE_AGENT = "/bin/sh -c 'read _'"
_WITH_PIPES = {"RAY_enable_pipe_based_agent_to_parent_health_check": "1"}


@contextmanager
def without_services() -> Iterator[None]:
    """A Ray that is started in here runs only its store, its raylet and workers."""
    import ray
    from ray._private import node, services, utils

    if not ray.__version__.startswith(TRIED_RELEASES):
        yield
        return
    start_process, start_raylet = services.start_ray_process, node.Node.start_raylet

    def with_idle_agents(command: list[str], *arguments: Any, **options: Any) -> Any:
        options["env_updates"] = (options.get("env_updates") or {}) | _WITH_PIPES
        return start_process([_AGENT_COMMAND.sub(rf"\1{_IDLE_AGENT}", word) for word in command], *arguments, **options)

    def with_no_agent_ports(self: Any, *arguments: Any, **options: Any) -> None:
        folder = self.get_session_dir_path()
        for name in _AGENT_PORTS:  # the raylet waits for these files
            ray._raylet.persist_port(folder, self.node_id, name, _NO_PORT)  # type: ignore[attr-defined]
        start_raylet(self, *arguments, **options)

    skipped: dict[str, Any] = dict.fromkeys(_SERVICES, lambda *_, **__: None)
    with (
        patch.multiple(node.Node, start_raylet=with_no_agent_ports, **skipped),
        patch.object(services, "start_ray_process", with_idle_agents),
        patch.object(utils, "get_dashboard_dependency_error", ImportError),  # it would load them all to find out
    ):
        yield
