"""No cluster is ever joined, and nothing is sent once training is cut short."""

import importlib
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from pipeline_viz.watch.guard.state import State
from pipeline_viz.watch.guard.wrapping import Function, wrap

_INTERNET = (socket.AF_INET, socket.AF_INET6)


def refuse_once_cut_short(state: State) -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if not state.cut_short:
            return
        if event in ("socket.connect", "socket.sendto") and not _is_between_workers(arguments[1]):
            state.stop(f"it would open a connection to {_named(arguments[1])}")
        if event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0]:
            state.stop(f"it would open a connection to {_named(arguments[0])}")

    def accept(original: Function, server: socket.socket) -> Any:
        if state.cut_short and server.family in _INTERNET:
            state.stop("it would wait for a connection")
        return original(server)

    wrap(socket.socket, "accept", accept)
    _refuse_to_send(socket.socket, ("send", "sendall", "sendmsg", "sendfile"), state)
    sys.addaudithook(audit)


def _refuse_to_send(kind: type, methods: tuple[str, ...], state: State) -> None:
    """A session that was opened before training could still upload the untrained model."""

    def send(original: Function, connection: socket.socket, *args: Any, **kwargs: Any) -> Any:
        if state.cut_short and connection.family in _INTERNET:
            state.stop("it would send data over an open connection")
        return original(connection, *args, **kwargs)

    for method in methods:
        wrap(kind, method, send)


def _is_between_workers(address: Any) -> bool:
    """A DataLoader's processes hand over their batches through multiprocessing's local sockets."""
    return isinstance(address, str | bytes) and "/pymp-" in os.fsdecode(address)


def _named(address: Any) -> str:
    if isinstance(address, tuple):
        return ":".join(map(str, address[:2]))
    return os.fsdecode(address) if isinstance(address, bytes) else str(address)


def _never_join(owner: Any, name: str, state: State) -> None:
    wrap(owner, name, lambda *args, **kwargs: state.stop("it would join a cluster"))


def _tensorflow(tf: Any, state: State) -> None:
    def no_tpu(*args: Any, **kwargs: Any) -> None:
        raise ValueError("pipeline-viz connects to no TPU")  # scripts take this error for "there is none"

    context = importlib.import_module("tensorflow.python.eager.context").Context
    for name in ("set_server_def", "update_server_def", "enable_collective_ops"):
        _never_join(context, name, state)
    service = tf.data.experimental.service
    for server in (tf.distribute.Server, service.DispatchServer, service.WorkerServer):
        _never_join(server, "__init__", state)
    for name in ("distribute", "register_dataset", "from_dataset_id"):
        _never_join(service, name, state)
    wrap(tf.distribute.cluster_resolver.TPUClusterResolver, "__init__", no_tpu)


LIBRARIES: dict[str, Callable[[Any, State], None]] = {
    "ssl": lambda ssl, state: _refuse_to_send(ssl.SSLSocket, ("send", "write"), state),
    "tensorflow": _tensorflow,
    "torch.distributed": lambda module, state: _never_join(module, "init_process_group", state),
    "jax.distributed": lambda module, state: _never_join(module, "initialize", state),
}
