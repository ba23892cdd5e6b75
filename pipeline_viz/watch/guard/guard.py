"""The guard's parts, and when each is put in place."""

import sys
import tempfile
from pathlib import Path

from pipeline_viz.watch.guard import library_files, network, programs, waiting
from pipeline_viz.watch.guard.overlay import Overlay, real_files
from pipeline_viz.watch.guard.python_files import PythonFiles
from pipeline_viz.watch.guard.state import State, Stopped


class Guard:
    """For the rest of this process: it cannot be taken off again.

    Anything may be written in `scratch`, which the caller makes and removes. `journal` lists what the watches
    of one check have made, so that the next may make it again. `allow_writes` lifts the part on files.
    """

    libraries = frozenset({*library_files.LIBRARIES, *network.LIBRARIES, *waiting.LIBRARIES})

    def __init__(self, scratch: Path, allow_writes: bool = False, journal: Path | None = None) -> None:
        self._scratch = scratch.resolve()
        self._state = State()
        self._overlay = None if allow_writes else Overlay(self._state, scratch, journal and journal.resolve())
        self._guarded: set[str] = set()

    @property
    def stopped(self) -> Stopped | None:
        """The first stop, even if the script caught it."""
        return self._state.stopped

    def install(self) -> None:
        sys.dont_write_bytecode = True
        waiting.never_wait(self._state)
        network.refuse_once_cut_short(self._state)
        programs.refuse_once_cut_short(self._state)
        if self._overlay:
            PythonFiles(self._overlay, self._state).install()
            programs.Commands(self._overlay, self._state).install()
        for name in self.libraries & sys.modules.keys():
            self.imported(name)

    def imported(self, name: str) -> None:
        """To be called as soon as one of `libraries` has been imported."""
        module = sys.modules[name]
        # OpenCV imports its native module under its own name, while it is itself being imported.
        if name in self._guarded or (name == "cv2" and hasattr(sys, "OpenCV_LOADER")):
            return
        self._guarded.add(name)
        if self._overlay and name in library_files.LIBRARIES:
            library_files.LIBRARIES[name](module, self._overlay)
        for part in (network.LIBRARIES, waiting.LIBRARIES):
            if name in part:
                part[name](module, self._state)

    def cut_short(self) -> None:
        """Training has been skipped, so nothing that the script makes from now on may leave the process."""
        if self._overlay and not self._state.cut_short:
            # Libraries import and load their temporary files in native code, so those must be real.
            with real_files():
                tempfile.tempdir = tempfile.mkdtemp(prefix="", dir=self._scratch)
        self._state.cut_short = True

    def script_ended(self) -> None:
        """Bring back the data that the script removed after training, so that it can still be measured."""
        if self._overlay:
            self._overlay.rewind()

    def clear_up(self) -> None:
        """Last of all: remove for good what the script both made and removed, such as a temporary folder."""
        if self._overlay:
            self._overlay.clear_up()

    def diverted(self) -> list[str]:
        """The files and folders that the script would have changed or removed."""
        spared = set(self._overlay.spared if self._overlay else ())
        return sorted(path for path in spared if str(Path(path).parent) not in spared)
