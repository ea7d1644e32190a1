"""Repository paths and directory snapshots."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
SHARED_DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared" / "data"


def snapshot_directory(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != ".lock"}
