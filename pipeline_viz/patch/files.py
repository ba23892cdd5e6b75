"""The user's files, as they were read and as patches have changed them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipeline_viz import model as m
from pipeline_viz.model.edits import Edit, Inapplicable
from pipeline_viz.patch.diff import unified_diff
from pipeline_viz.patch.sites import Sites, Stacks
from pipeline_viz.patch.writer import write_edits
from pipeline_viz.support.atomic import require_writable, write_atomically
from pipeline_viz.support.errors import InputError


@dataclass(frozen=True)
class UserFiles:
    contents: Mapping[str, bytes]  # by the path that spans give
    as_read: Mapping[str, bytes] | None = field(default=None, repr=False)  # once they have been edited

    @property
    def _original(self) -> Mapping[str, bytes]:
        return self.contents if self.as_read is None else self.as_read

    def edited(self, pipeline: m.Pipeline, edits: Iterable[Edit], stacks: Stacks) -> "UserFiles":
        """`pipeline` and `stacks` come from a watch of these very contents. Raises `Inapplicable`."""
        sites = Sites(self.contents, stacks)
        write_edits(pipeline, list(edits), sites)
        contents = {**self.contents, **sites.contents()}
        if contents == self.contents:
            raise Inapplicable("the script says that already")
        return UserFiles(contents, self._original)

    def diff(self, since: "UserFiles | None" = None) -> str:
        return unified_diff(self._original if since is None else since.contents, self.contents)

    def write(self) -> None:
        """Replace every file that differs, or none."""
        changed = {Path(path): (old, self.contents[path]) for path, old in self._original.items()}
        changed = {path: (old, new) for path, (old, new) in changed.items() if old != new}
        for path, (old, _) in changed.items():
            _refuse_unless_replaceable(path, old)
        written = []
        try:
            for path, (_, new) in changed.items():
                write_atomically(path, new)
                written.append(path)
        except BaseException:
            for path in written:
                write_atomically(path, changed[path][0])
            raise


def _refuse_unless_replaceable(path: Path, expected: bytes) -> None:
    try:
        found = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    if found != expected:
        raise InputError("the file changed while it was being checked, so it was left as it is", path)
    require_writable(path)
