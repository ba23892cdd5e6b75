"""Sends `tf.io.gfile` and the record readers through the overlay."""

import errno
import functools
import glob
import importlib
import os
from typing import Any

from pipeline_viz.watch.guard.overlay import Overlay
from pipeline_viz.watch.guard.wrapping import Function, redirect, translated, wrap


def tf_module(name: str) -> Any:
    return importlib.import_module(f"tensorflow.python.{name}")


def is_url(path: Any) -> bool:
    return "://" in os.fsdecode(path).removeprefix("file://")


def guard_gfile(tf: Any, overlay: Overlay) -> None:
    native = tf_module("lib.io._pywrap_file_io")
    records = tf_module("lib.io._pywrap_record_io")

    def make_folders(path: str) -> str:
        if path and not is_url(path):
            os.makedirs(path.removeprefix("file://"), exist_ok=True)
        return overlay.for_creating(path)

    def open_to_write(original: Function, file: Any, path: Any, mode: Any) -> None:
        keep = "a" in os.fsdecode(mode)
        original(file, translated(path, lambda name: overlay.for_writing(name, keep)), mode)

    def refuse_to_overwrite(target: Any, overwrite: bool) -> None:
        if not overwrite and tf.io.gfile.exists(target):
            raise tf.errors.AlreadyExistsError(None, None, "file already exists")

    def copy(original: Function, source: Any, target: Any, overwrite: bool) -> None:
        refuse_to_overwrite(target, overwrite)
        original(translated(source, overlay.for_reading), translated(target, overlay.for_replacing), True)

    def rename(original: Function, source: Any, target: Any, overwrite: bool) -> None:
        refuse_to_overwrite(target, overwrite)
        if is_url(source) or is_url(target):
            original(
                translated(source, overlay.for_removing), translated(target, overlay.for_replacing), True
            )
            return
        try:
            overlay.move(os.fsdecode(source), os.fsdecode(target))
        except OSError as error:
            kind = (
                tf.errors.NotFoundError if error.errno == errno.ENOENT else tf.errors.FailedPreconditionError
            )
            raise kind(None, None, str(error)) from None

    def children(original: Function, path: Any) -> Any:
        names = overlay.listing(os.fsdecode(path))
        return original(path) if names is None else names

    def matches(original: Function, pattern: Any) -> Any:
        return (
            original(pattern)
            if is_url(pattern) or not overlay.in_use
            else glob.glob(os.fsdecode(pattern).removeprefix("file://"), include_hidden=True)
        )

    for name in ("FileExists", "IsDirectory", "Stat"):
        redirect(native, name, 0, "filename", overlay.for_reading)
    redirect(native.BufferedInputStream, "__init__", 1, "filename", overlay.for_reading)
    redirect(native, "DeleteFile", 0, "filename", overlay.for_removing)
    redirect(
        native, "DeleteRecursively", 0, "dirname", functools.partial(overlay.for_removing, recursive=True)
    )
    redirect(native, "CreateDir", 0, "dirname", overlay.for_creating)
    redirect(native, "RecursivelyCreateDir", 0, "dirname", make_folders)
    wrap(native.WritableFile, "__init__", open_to_write)
    wrap(native, "CopyFile", copy)
    wrap(native, "RenameFile", rename)
    wrap(native, "GetChildren", children)
    wrap(native, "GetMatchingFiles", matches)
    redirect(records.RecordWriter, "__init__", 1, "path", overlay.for_replacing)
    redirect(records.RecordIterator, "__init__", 1, "path", overlay.for_reading)
