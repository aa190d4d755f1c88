"""Starts a Ray that contacts nothing beyond loopback, or joins a cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_attempt

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.execution.bare_ray import without_services

# Ray reads some of these when it is imported, so this module imports it late.
_NO_SECOND_ENVIRONMENT = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
_NO_ADDRESS_LOOKUP = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # it would aim at a public DNS server, on Linux too
_NO_USAGE_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
_NO_PROBE_FILE = "ray_bootstrap_config.yaml"  # only this keeps Ray from probing cloud metadata addresses
_PATIENT_WITH_ITS_NODE = {"RAY_health_check_failure_threshold": "60"}  # it is busy, not cut off, and the only one
_NO_STATISTICS = {"RAY_task_events_report_interval_ms": "0", "RAY_enable_metrics_collection": "0"}  # nothing shows them
# The raylet often asks for its object store just before that is up, and would then wait for a second.
_QUICK_RETRIES = {
    "RAY_raylet_client_connect_timeout_milliseconds": "20",
    "RAY_raylet_client_num_connect_attempts": "500",
}
_READY_WORKERS = {"RAY_preload_python_modules": "pipeline.execution.worker"}  # while the driver still plans
_NO_STACK_DUMPS = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}
_START_TRIES = 3
_OBJECT_STORE_BYTES_PER_WORKER = 100 << 20
_LOCAL_TOKEN = secrets.token_hex(32)  # one for each process, because Ray remembers the first that it reads
_ONE_AT_A_TIME = threading.RLock()  # a process has one Ray, and one set of environment variables
_LONGEST_SOCKET_FOLDER = 20  # Ray adds about 85 characters, and a socket's path holds 103


@dataclass(frozen=True)
class WorkerEnvironment:
    """What a local worker starts without, and needs back for credentials and relative paths."""

    home: str
    working_folder: str

    def restore(self) -> None:
        os.environ["HOME"] = self.home
        os.chdir(self.working_folder)


@contextmanager
def loopback_environment() -> Iterator[str]:
    """Ray's processes contact nothing beyond loopback if they are started in here. Gives their private HOME."""
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as home:
        Path(home, _NO_PROBE_FILE).write_text("{}")
        for entry in (
            Path("~").expanduser().glob("*")
        ):  # another thread may be reading settings or credentials meanwhile
            if entry.name not in (".ray", _NO_PROBE_FILE):
                Path(home, entry.name).symlink_to(entry)
        private = {"HOME": home, "RAY_TMPDIR": home, "PYTHONUSERBASE": site.getuserbase()}
        with _environment(_NO_SECOND_ENVIRONMENT | _NO_ADDRESS_LOOKUP | _NO_USAGE_REPORTS | private):
            yield home


@contextmanager
def local_ray(workers: int) -> Iterator[WorkerEnvironment]:
    # A token of its own keeps the machine's other users out of this Ray.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _LOCAL_TOKEN}
    with _ONE_AT_A_TIME, ExitStack() as stack:
        environment = WorkerEnvironment(os.path.expanduser("~"), os.getcwd())
        private_home = stack.enter_context(loopback_environment())
        stack.enter_context(_environment(token | _PATIENT_WITH_ITS_NODE | _NO_STATISTICS | _QUICK_RETRIES))
        # All stay set until the end: the thread that plans would trip over a variable that vanishes.
        stack.enter_context(_environment(_READY_WORKERS | _NO_STACK_DUMPS))
        options = {
            "address": "local",
            "num_cpus": workers,
            "num_gpus": 0,
            "include_dashboard": False,
            "object_store_memory": _OBJECT_STORE_BYTES_PER_WORKER * (workers + 1),
            "_node_ip_address": "127.0.0.1",
            "_temp_dir": private_home,
        }
        # Ray gives its own processes a fixed, short time to start, which a busy machine can miss.
        retrying = Retrying(stop=stop_after_attempt(_START_TRIES), retry=retry_if_exception_type(Exception))
        try:
            with without_services():
                retrying(lambda: stack.enter_context(_connected(**options)))
        except RetryError as error:
            cause = error.last_attempt.exception()
            raise ParsimonyError(f"Ray did not start: {cause}\nTry again, or give --workers 0.") from cause
        stack.enter_context(_environment({"HOME": environment.home}))
        yield environment


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    variables = dict(_NO_SECOND_ENVIRONMENT)
    if address != "auto":
        host = _check_reachable(address)
        if host == "localhost" or host.startswith("127."):
            variables |= _NO_ADDRESS_LOOKUP
    if "RAY_AUTH_MODE" not in os.environ and _has_token():
        variables["RAY_AUTH_MODE"] = "token"  # without it, a driver retries for ever
    with _ONE_AT_A_TIME, ExitStack() as stack:
        stack.enter_context(_environment(variables))
        try:
            stack.enter_context(_connected(address=address))
        except Exception as error:  # Ray has no common type for these
            raise InputError(
                f"cannot join the Ray cluster at {address}: {error}\n"
                "Check --address, RAY_AUTH_TOKEN, and that Ray and Python have the cluster's versions."
            ) from error
        yield


def address_of_enclosing_job() -> str | None:
    """Under `ray job submit`, the cluster that runs this command."""
    return os.environ.get("RAY_ADDRESS", "auto") if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None


def _has_token() -> bool:
    named = "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ
    return named or Path("~/.ray/auth_token").expanduser().exists()


def _check_reachable(address: str) -> str:
    """Ray itself takes minutes to give up. Returns the host."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not parts.hostname or not parts.port:
            raise ValueError("expected HOST:PORT, ray://HOST:PORT or auto")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Ray cluster at {address}: {error}. Check --address.") from error
    return parts.hostname


@contextmanager
def _connected(**options: Any) -> Iterator[None]:
    import ray

    if ray.is_initialized():  # the calling program's own
        yield
        return
    # Ray puts any other job's working folder on each worker's import path, and measured code must never be imported.
    job = ray.job_config.JobConfig(_client_job=True)
    try:
        with _interrupts_deferred(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            ray.init(job_config=job, logging_level=logging.ERROR, log_to_driver=False, **options)
        yield
    finally:
        with _interrupts_deferred():
            ray.shutdown()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Interrupted halfway through starting or stopping, Ray leaves processes behind.

    This also takes back SIGTERM from Ray, whose handlers dump the stack.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    previous = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        with _environment(_NO_STACK_DUMPS):
            yield
    except SystemExit:  # from the handler that Ray sets midway
        received.append(signal.SIGTERM)
        raise
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    previous = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
