"""Text files, atomic writes and Numba's cache, when things go wrong."""

import codecs
import os
import signal
import subprocess
import sys

import pytest

from pipeline_viz.support.atomic import write_atomically
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.files import read_text, replace_text

TEXT = "description: café\r\nops: [shuffle: 10]\r\n"


@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        *((b"", codec) for codec in ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
    ],
)
def test_text_is_written_back_as_it_was_saved(tmp_path, mark, codec):
    path, new = tmp_path / "a.yaml", TEXT.replace("10", "500")
    path.write_bytes(mark + TEXT.encode(codec))
    text, found = read_text(path, 1000)
    assert text == TEXT
    replace_text(path, text, new, found)
    assert path.read_bytes() == mark + new.encode(codec)
    with pytest.raises(InputError, match="changed while it was being checked"):
        replace_text(path, text, new, found)


@pytest.mark.parametrize(
    "data",
    [
        b"a: 1\nb: 2\nc: \x81\n",
        b"a: 1\rb: 2\rc: \x81\r",
        b"a: 1\r\nb: 2\r\nc: \x81\r\n",
        codecs.BOM_UTF8 + b"a: 1\nb: 2\nc: \x90\n",
    ],
)
def test_bytes_that_do_not_fit_get_their_line(tmp_path, data):
    (tmp_path / "a.yaml").write_bytes(data)
    with pytest.raises(InputError, match=r"a\.yaml:3: this is not utf"):
        read_text(tmp_path / "a.yaml", 1000)


def test_what_may_not_be_written_is_not_replaced(tmp_path):
    path, pipe = tmp_path / "a.yaml", tmp_path / "pipe"
    path.write_text("old")
    path.chmod(0o444)
    os.mkfifo(pipe)
    for target, cause in ((path, "read-only"), (pipe, "no regular file"), (tmp_path, "a folder")):
        with pytest.raises(InputError, match=cause):
            write_atomically(target, b"new")
    assert (path.read_text(), sorted(tmp_path.iterdir())) == ("old", [path, pipe])


INTERRUPTED_WRITE = """
import pathlib, signal, sys
from pipeline_viz.support.atomic import write_atomically
number = int(sys.argv[2])
signal.signal(number, signal.SIG_DFL)
sys.addaudithook(lambda event, _: event == "os.chmod" and signal.raise_signal(number))  # the draft is written
write_atomically(pathlib.Path(sys.argv[1]), b"new")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_write_leaves_nothing(tmp_path, number):
    path = tmp_path / "a.png"
    path.write_text("old")
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_WRITE, path, str(int(number))], check=False)
    assert (done.returncode, list(tmp_path.iterdir()), path.read_text()) == (-number, [path], "old")


DAMAGED_CACHE = """
import pathlib, resource, signal
from pipeline_viz.support.compiled import Kernel

def double(x):
    return 2 * x

def hits():
    compiled = Kernel(double).compiled
    assert compiled(21) == 42
    return sum(compiled.stats.cache_hits.values())

counts = [hits(), hits()]
for pattern, damage in (("*.nbi", b""), ("*.nbc", b"garbage")):
    (path,) = pathlib.Path("cache").rglob(pattern)
    path.write_bytes(damage)
    counts += [hits(), hits()]
path.write_bytes(b"")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # as on a full disk
print([*counts, hits(), hits()])
"""


def test_a_damaged_kernel_cache_is_passed_over_and_mended(tmp_path):
    (tmp_path / "job.py").write_text(DAMAGED_CACHE)
    settings = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "job.py"], cwd=tmp_path, env=settings, capture_output=True, text=True, check=False
    )
    assert (done.stdout, done.stderr) == ("[0, 1, 0, 1, 0, 1, 0, 0]\n", "")
