"""Other programs. None starts once training is cut short. Before, they run unguarded, but for plain harm."""

import errno
import glob
import inspect
import itertools
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from pipeline_viz.watch.guard.overlay import Overlay
from pipeline_viz.watch.guard.state import State
from pipeline_viz.watch.guard.wrapping import Function, is_path, wrap

_STARTS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "pty.spawn"})
_SHELLS = ("sh", "bash", "zsh", "dash")
_CHANGE_ALL_OPERANDS = ("rm", "rmdir", "unlink", "mv", "truncate", "shred", "tee")
_OUTPUT_OPTIONS = {"wget": "-O", "curl": "-o"}


def refuse_once_cut_short(state: State) -> None:
    def refuse() -> None:
        # An ordinary error: libraries start programs to look around as they load, and do without.
        if state.cut_short:
            raise PermissionError(errno.EPERM, "pipeline-viz starts no program once training is cut short")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS:
            refuse()

    def spawn(original: Function, path: Any, arguments: Any, descriptors: Any) -> Any:
        if "multiprocessing.resource_tracker" not in os.fsdecode(arguments[-1]):
            refuse()  # a fresh interpreter would have no guard; a fork keeps it
        return original(path, arguments, descriptors)

    import multiprocessing.util

    wrap(multiprocessing.util, "spawnv_passfds", spawn)
    sys.addaudithook(audit)


class Commands:
    """A lone `rm` or `mv` is done in the overlay. Others that name a file to be spared end the watch."""

    def __init__(self, overlay: Overlay, state: State) -> None:
        self._overlay = overlay
        self._state = state

    def install(self) -> None:
        wrap(os, "system", self._system)
        wrap(subprocess.Popen, "__init__", self._popen)

    def _system(self, original: Function, command: Any) -> Any:
        return original(self._instead(os.fsdecode(command), os.curdir) or command)

    def _popen(self, original: Function, *args: Any, **kwargs: Any) -> None:
        call = inspect.signature(original).bind(*args, **kwargs)
        given, in_shell = call.arguments["args"], call.arguments.get("shell")
        words = [os.fsdecode(word) for word in ([given] if is_path(given) else given)]
        call.arguments["args"] = given if is_path(given) else words  # it may have been an iterator
        if len(words) > 2 and os.path.basename(words[0]) in _SHELLS and words[1] == "-c":
            words, in_shell = words[2:], True
        command = words[0] if in_shell and words else shlex.join(words)
        if stand_in := self._instead(command, os.fsdecode(call.arguments.get("cwd") or os.curdir)):
            call.arguments.update(args=[stand_in], executable=None)
        original(*call.args, **call.kwargs)

    def _instead(self, command: str, folder: str) -> str | None:
        """The program to run in place of a command that we have done ourselves: `true` or `false`."""
        if self._state.cut_short:
            return None
        commands = list(_simple_commands(command))
        for words in commands:
            if words[0] == "cd" and len(words) == 2:
                folder = os.path.join(folder, os.path.expanduser(words[1]))
            if len(commands) == 1 and words[0] in ("rm", "mv") and not any(">" in word for word in words):
                try:
                    _remove_or_move(words, folder)
                except (OSError, ValueError):
                    return "false"
                return "true"
            for path in _changed(words, folder):
                if not self._overlay.allows(path):
                    self._state.stop(f"it would run {words[0]}, which changes {os.path.normpath(path)}")
        return None


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # the shell will refuse it too
        return
    words: list[str] = []
    for token in (*tokens, ";"):
        if token in (";", "&&", "||", "|", "&", "(", ")"):
            if words:
                yield [os.path.basename(words[0]), *words[1:]]
            words = []
        elif words or token != "sudo":
            words.append(token)


def _paths(words: list[str], folder: str) -> list[str]:
    patterns = (os.path.expandvars(os.path.expanduser(word)) for word in words if not word.startswith("-"))
    return [
        os.path.join(folder, path)
        for pattern in patterns
        for path in sorted(glob.glob(pattern, root_dir=folder)) or [pattern]
    ]


def _changed(words: list[str], folder: str) -> list[str]:
    program = words[0]
    marks = (">", ">>", "&>", ">|", _OUTPUT_OPTIONS.get(program))
    outputs = _paths([word for mark, word in itertools.pairwise(words) if mark in marks], folder)
    end = next((index for index, word in enumerate(words) if ">" in word), len(words))
    operands = _paths(words[1:end], folder)
    if program in ("cp", "mv") and len(operands) > 1:
        *sources, target = operands
        targets = [os.path.join(target, os.path.basename(source)) for source in sources]
        return (
            outputs + (targets if os.path.isdir(target) else [target]) + (sources if program == "mv" else [])
        )
    in_place = program == "sed" and any(word.startswith(("-i", "--in-place")) for word in words)
    deletes = (program, "-delete") == ("find", words[-1])
    if program in _CHANGE_ALL_OPERANDS or in_place or deletes:
        return outputs + [path for path in operands if os.path.lexists(path)]
    return outputs


def _remove_or_move(words: list[str], folder: str) -> None:
    paths = _paths(words[1:], folder)
    if words[0] == "mv":
        *sources, target = paths
        for source in sources:
            shutil.move(source, target)
        return
    recursive = any(word.startswith("-") and "r" in word.lower().replace("force", "") for word in words)
    for path in paths:
        if recursive and os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.remove(path)
