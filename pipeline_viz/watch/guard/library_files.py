"""Sends the other libraries that write from native code through the overlay."""

import os
import urllib.parse
from collections.abc import Callable
from typing import Any

from pipeline_viz.watch.guard.overlay import COPY_LIMIT, Overlay
from pipeline_viz.watch.guard.tensorflow_files import guard_tensorflow
from pipeline_viz.watch.guard.wrapping import Function, Translate, is_path, redirect, translated, wrap


def _for_mode(overlay: Overlay, mode: str) -> Translate:
    if mode in ("x", "w-"):
        return overlay.for_creating
    if mode in ("r", "rb"):
        return overlay.for_reading
    return overlay.for_replacing if mode.startswith("w") else overlay.for_writing


def _h5py(h5py: Any, overlay: Overlay) -> None:
    def open_file(
        original: Function, file: Any, name: Any, mode: str = "r", *args: Any, **kwargs: Any
    ) -> None:
        original(file, translated(name, _for_mode(overlay, mode or "r")), mode, *args, **kwargs)

    wrap(h5py.File, "__init__", open_file)
    redirect(h5py, "is_hdf5", 0, "fname", overlay.for_reading)


def _torch(torch: Any, overlay: Overlay) -> None:
    redirect(torch._C.PyTorchFileWriter, "__init__", 1, "", overlay.for_replacing)
    for kind in (torch.jit.ScriptModule, torch.jit.RecursiveScriptModule):
        if "save" in vars(kind):
            redirect(kind, "save", 1, "f", overlay.for_replacing)
    redirect(torch._C.ScriptFunction, "save", 1, "filename", overlay.for_replacing)
    redirect(torch.jit, "load", 0, "f", overlay.for_reading)


def _sqlite(sqlite3: Any, overlay: Overlay) -> None:
    """Whether a connection will write cannot be told, so it gets a copy, or a large file only to read."""

    def connect(original: Function, database: Any, *args: Any, **kwargs: Any) -> Any:
        path, query = os.fsdecode(database), ""
        if path.startswith("file:"):
            address = urllib.parse.urlsplit(path)
            path, query = urllib.parse.unquote(address.path), address.query
        if path in ("", ":memory:") or "mode=memory" in query:
            return original(database, *args, **kwargs)
        if "mode=ro" in query or (os.path.isfile(path) and os.path.getsize(path) > COPY_LIMIT // 2):
            path, query = overlay.for_reading(path), "mode=ro"
        else:
            for journal in (f"{path}-wal", f"{path}-journal"):
                if os.path.exists(journal):
                    overlay.for_writing(journal)
            path = overlay.for_writing(path)
        return original(f"file:{urllib.parse.quote(path)}?{query}", *args, **kwargs | {"uri": True})

    wrap(sqlite3, "connect", connect)
    sqlite3.dbapi2.connect = sqlite3.connect


def _pyarrow(arrow: Any, overlay: Overlay) -> None:
    def open_file(original: Function, path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        return original(translated(path, _for_mode(overlay, mode)), mode, *args, **kwargs)

    _wrap_native_class(arrow, "OSFile", open_file)
    wrap(arrow, "memory_map", open_file)
    redirect(arrow, "create_memory_map", 0, "path", overlay.for_replacing)
    redirect(arrow, "output_stream", 0, "source", overlay.for_replacing)
    redirect(arrow, "input_stream", 0, "source", overlay.for_reading)
    for writer in (arrow.ipc.RecordBatchFileWriter, arrow.ipc.RecordBatchStreamWriter):
        redirect(writer, "__init__", 1, "sink", overlay.for_replacing)


def _wrap_native_class(module: Any, name: str, instead: Function) -> None:
    """Such a class cannot be changed, so one that passes for it takes its place."""
    original = getattr(module, name)

    class Passing(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return instead(original, *args, **kwargs)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, original)

    setattr(module, name, Passing(name, (original,), {}))


def _parquet(parquet: Any, overlay: Overlay) -> None:
    redirect(parquet.ParquetWriter, "__init__", 1, "where", overlay.for_replacing)
    redirect(parquet.ParquetFile, "__init__", 1, "source", overlay.for_reading)
    redirect(parquet, "read_table", 0, "source", overlay.for_reading)


def _arrow_csv(csv: Any, overlay: Overlay) -> None:
    def writer(original: Function, sink: Any, *args: Any, **kwargs: Any) -> Any:
        return original(translated(sink, overlay.for_replacing), *args, **kwargs)

    _wrap_native_class(csv, "CSVWriter", writer)
    redirect(csv, "write_csv", 1, "output_file", overlay.for_replacing)
    redirect(csv, "read_csv", 0, "input_file", overlay.for_reading)


def _feather(feather: Any, overlay: Overlay) -> None:
    redirect(feather, "write_feather", 1, "dest", overlay.for_replacing)
    redirect(feather, "read_table", 0, "source", overlay.for_reading)


def _opencv(cv2: Any, overlay: Overlay) -> None:
    def video_writer(original: Function, *args: Any, **kwargs: Any) -> Any:
        if args and is_path(args[0]):
            args = (translated(args[0], overlay.for_replacing), *args[1:])
        elif "filename" in kwargs:
            kwargs["filename"] = translated(kwargs["filename"], overlay.for_replacing)
        return original(*args, **kwargs)

    _wrap_native_class(cv2, "VideoWriter", video_writer)
    redirect(cv2, "imwrite", 0, "filename", overlay.for_replacing)
    redirect(cv2, "imread", 0, "filename", overlay.for_reading)


def _safetensors(safetensors: Any, overlay: Overlay) -> None:
    redirect(safetensors, "serialize_file", 1, "filename", overlay.for_replacing)


LIBRARIES: dict[str, Callable[[Any, Overlay], None]] = {
    "tensorflow": guard_tensorflow,
    "h5py": _h5py,
    "torch": _torch,
    "sqlite3": _sqlite,
    "pyarrow": _pyarrow,
    "pyarrow.parquet": _parquet,
    "pyarrow.csv": _arrow_csv,
    "pyarrow.feather": _feather,
    "pyarrow.orc": lambda orc, overlay: redirect(
        orc.ORCWriter, "__init__", 1, "where", overlay.for_replacing
    ),
    "pyarrow.dataset": lambda ds, overlay: redirect(ds, "write_dataset", 1, "base_dir", overlay.for_filling),
    "cv2": _opencv,
    "safetensors": _safetensors,
}
