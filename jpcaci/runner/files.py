"""Files that are written whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor."""
    return path.exists() and (not path.is_file() or path.parent in _STREAM_FOLDERS)


@contextlib.contextmanager
def replaced(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends well.

    A stream cannot be replaced, so it is yielded itself.
    """
    if is_stream(path):
        yield path
        return

    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}{path.suffix}")
    try:
        draft.touch(exist_ok=False)  # unlike tempfile, this follows the umask
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        draft.unlink(missing_ok=True)
