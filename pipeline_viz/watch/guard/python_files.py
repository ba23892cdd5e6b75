"""Sends Python's own file functions through the overlay. pathlib, shutil, NumPy and Pillow build on them."""

import contextlib
import errno
import functools
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, Self

from pipeline_viz.watch.guard.overlay import Overlay, real_files, sees_real_files
from pipeline_viz.watch.guard.state import State
from pipeline_viz.watch.guard.wrapping import Function, is_path, translated, wrap

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_ATTRIBUTES = ("chmod", "chown", "lchown", "utime", "setxattr", "removexattr")
# The audit events of changes, and which of their arguments are changed.
_EVENTS = {
    **{f"os.{name}": (0,) for name in ("remove", "rmdir", "mkdir", "truncate", *_ATTRIBUTES)},
    "open": (0,),
    "os.rename": (0, 1),
    "os.link": (0, 1),
    "os.symlink": (1,),
}


class PythonFiles:
    def __init__(self, overlay: Overlay, state: State) -> None:
        self._overlay = overlay
        self._state = state
        self._opened: dict[int, str] = {}  # by descriptor, for the calls that take one for a folder
        self._wrappers: dict[int, Function] = {}  # by the id of the original

    def install(self) -> None:
        overlay = self._overlay
        for name in ("stat", "access", "chdir", "getxattr", "listxattr"):
            self._on_path(name, overlay.for_reading)
        for name in ("lstat", "readlink"):
            self._on_path(name, lambda path, follow: overlay.for_reading(path, follow=False))
        for name in ("remove", "unlink", "rmdir"):
            self._on_path(name, lambda path, follow: overlay.for_removing(path), changes=True)
        for name in ("mkdir", "mkfifo", "mknod"):
            self._on_path(name, lambda path, follow: overlay.for_creating(path), changes=True)
        for name in _ATTRIBUTES:
            self._on_path(name, overlay.for_attributes, changes=True)
        self._on_path("truncate", lambda path, follow: overlay.for_writing(path), changes=True)
        for owner, name, instead in (
            (os, "open", self._open_descriptor),
            (os, "rename", self._rename),
            (os, "replace", self._rename),
            (os, "link", self._link),
            (os, "symlink", self._symlink),
            (os, "listdir", self._listdir),
            (os, "scandir", self._scandir),
            (shutil, "rmtree", self._rmtree),
            (io, "open", self._open),
        ):
            self._wrap(owner, name, instead)
        _replace_everywhere(self._wrappers)
        sys.addaudithook(self._audit)

    def _wrap(self, owner: Any, name: str, instead: Function) -> None:
        original = getattr(owner, name)
        wrap(owner, name, functools.partial(_unless_lifted, instead))
        self._wrappers[id(original)] = getattr(owner, name)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Catches what went round the wrappers, such as `io.FileIO`. It is too late to divert it."""
        if event not in _EVENTS or sees_real_files() or (event == "open" and not arguments[2] & _WRITES):
            return
        follow = event not in ("os.remove", "os.rename")
        for path in (arguments[index] for index in _EVENTS[event]):
            if is_path(path) and not self._overlay.allows(os.fsdecode(path), follow):
                self._state.stop(f"it would change {os.fsdecode(path)}")

    def _whole(self, path: Any, folder: int | None) -> Any:
        """A path that is given from an open folder, in full."""
        if folder is None or os.path.isabs(path):
            return path
        if folder not in self._opened:
            self._state.stop(f"it would use {os.fsdecode(path)} in a folder that cannot be told")
        return translated(path, lambda name: os.path.join(self._opened[folder], name))

    def _on_path(
        self, name: str, translate: Callable[[str, bool], str | None], changes: bool = False
    ) -> None:
        def call(original: Function, path: Any, *args: Any, **kwargs: Any) -> Any:
            if not is_path(path) or not (changes or self._overlay.in_use):
                return original(path, *args, **kwargs)
            whole = self._whole(path, kwargs.pop("dir_fd", None))
            target = translate(os.fsdecode(whole), kwargs.get("follow_symlinks", name != "lchown"))
            if target is None:
                return None
            with _as_named(path):
                return original(translated(whole, lambda _: target), *args, **kwargs)

        if hasattr(os, name):  # some are Linux's alone
            self._wrap(os, name, call)

    def _open_descriptor(
        self, original: Function, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None
    ) -> int:
        whole = self._whole(path, dir_fd)
        follow = not flags & os.O_NOFOLLOW
        if flags & os.O_EXCL and flags & os.O_CREAT:
            target = translated(whole, self._overlay.for_creating)
        elif flags & _WRITES:
            keep = not flags & os.O_TRUNC
            target = translated(whole, lambda name: self._overlay.for_writing(name, keep, follow))
        else:
            target = translated(whole, lambda name: self._overlay.for_reading(name, follow))
        with _as_named(path):
            descriptor: int = original(target, flags, mode)
        self._opened[descriptor] = os.path.abspath(os.fsdecode(whole))
        return descriptor

    def _open(
        self,
        original: Function,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        closefd: bool = True,
        opener: Callable[[Any, int], int] | None = None,
    ) -> Any:
        def through_overlay(path: Any, flags: int) -> int:
            with real_files(False):
                return opener(path, flags) if opener else os.open(path, flags, 0o666)

        # By way of an opener, so that the file keeps the name that the script gave it.
        with real_files():
            return original(file, mode, buffering, encoding, errors, newline, closefd, through_overlay)

    def _rename(
        self, original: Function, src: Any, dst: Any, *, src_dir_fd: Any = None, dst_dir_fd: Any = None
    ) -> None:
        source, target = self._whole(src, src_dir_fd), self._whole(dst, dst_dir_fd)
        self._overlay.move(os.fsdecode(source), os.fsdecode(target))

    def _link(
        self,
        original: Function,
        src: Any,
        dst: Any,
        *,
        src_dir_fd: Any = None,
        dst_dir_fd: Any = None,
        **_: Any,
    ) -> None:
        """A copy, as a write to a second name would change the first."""
        target = self._whole(dst, dst_dir_fd)
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(dst))
        shutil.copy2(self._whole(src, src_dir_fd), target)

    def _symlink(self, original: Function, src: Any, dst: Any, *args: Any, **kwargs: Any) -> None:
        target = translated(self._whole(dst, kwargs.pop("dir_fd", None)), self._overlay.for_creating)
        with real_files():
            original(src, target, *args, **kwargs)

    def _rmtree(self, original: Function, path: Any, *args: Any, **kwargs: Any) -> None:
        whole = self._whole(path, kwargs.pop("dir_fd", None))
        if not os.path.isdir(whole) or os.path.islink(whole):
            original(whole, *args, **kwargs)  # for its error
            return
        target = translated(whole, lambda name: self._overlay.for_removing(name, recursive=True))
        with real_files():
            original(target, *args, **kwargs)

    def _listing(self, path: Any) -> list[Any] | None:
        folder = self._opened.get(path) if isinstance(path, int) else os.fsdecode(path or os.curdir)
        if folder is None:
            return None
        with _as_named(path):
            names = self._overlay.listing(folder)
        return [os.fsencode(name) for name in names] if names and isinstance(path, bytes) else names

    def _listdir(self, original: Function, path: Any = None) -> Any:
        names = self._listing(path)
        return original(path) if names is None else names

    def _scandir(self, original: Function, path: Any = None) -> Any:
        names = self._listing(path)
        if names is None:
            return original(path)
        folder = self._opened[path] if isinstance(path, int) else os.fspath(path or os.curdir)
        return _Entries(_Entry(name, os.path.join(folder, name)) for name in names)


def _unless_lifted(instead: Function, original: Function, /, *args: Any, **kwargs: Any) -> Any:
    return original(*args, **kwargs) if sees_real_files() else instead(original, *args, **kwargs)


@contextlib.contextmanager
def _as_named(path: Any) -> Iterator[None]:
    """Work on the real files. Errors name the script's path, and not ours."""
    try:
        with real_files():
            yield
    except OSError as error:
        error.filename = os.fspath(path) if is_path(path) else path
        raise


def _replace_everywhere(wrappers: dict[int, Function]) -> None:
    """Modules that were imported earlier hold the originals under names of their own: `builtins` does."""
    for name, module in list(sys.modules.items()):
        if name not in ("_io", os.name):  # where the import system gets them
            for key, value in list(getattr(module, "__dict__", {}).items()):
                if id(value) in wrappers:
                    setattr(module, key, wrappers[id(value)])
    for method in vars(vars(tempfile)["_TemporaryFileCloser"]).values():  # keeps `os.unlink` as a default
        if defaults := getattr(method, "__defaults__", None):
            method.__defaults__ = tuple(wrappers.get(id(value), value) for value in defaults)
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        able.update([wrappers[id(function)] for function in able if id(function) in wrappers])


class _Entry:
    """What `os.scandir` gives for each name."""

    def __init__(self, name: Any, path: Any) -> None:
        self.name = name
        self.path = path

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)

    def inode(self) -> int:
        return os.lstat(self.path).st_ino

    def is_symlink(self) -> bool:
        return os.path.islink(self.path)

    def is_junction(self) -> bool:
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())


class _Entries(contextlib.AbstractContextManager["_Entries"]):
    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
