"""Finding a dataset's files on disk, and downloading those that are missing."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from ...core.extras import needs_extras
from .idx import fingerprint
from .sources import FILES, OWNERS, Source


class MissingFile(RuntimeError):
    """One of a dataset's files is not on disk."""


def locate(source: Source, root: Path, names: Sequence[str]) -> list[Path]:
    """The paths of the named files."""
    return [_find(source, root, name) or _missing(source, root, name) for name in names]


def locate_own(folder: Path, names: Sequence[str]) -> list[Path]:
    """The paths of the named files in a subclass's own folder, whatever they hold."""
    paths = []
    for name in names:
        path = next(_named(name, [folder, folder.parent]), None)
        if path is None:
            raise MissingFile(
                f"{name} is not in {folder}. Put it there: a subclass's own data is not downloaded"
            )
        paths.append(path)
    return paths


def download_missing(source: Source, root: Path, names: Sequence[str]) -> None:
    """Scripts ask once and expect all four files. The named ones come last, so that a download
    that was interrupted is taken up again by the next run."""
    for name in sorted(FILES, key=lambda name: name in names):
        _download_if_missing(source, root, name)


def _candidates(source: Source, root: Path, name: str) -> Iterator[Path]:
    own = root / source.name
    return _named(name, [own / "raw", own, root / source.other_spelling, root / "raw", root])


def _named(name: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Files of this name, in each form that they take on people's disks. Unpacked ones first."""
    spellings = [name, name.replace("-idx", ".idx")]
    spellings += [f"{spelling}.gz" for spelling in spellings]
    places = itertools.product(folders, ["", *spellings], spellings)
    return filter(Path.is_file, (Path(*parts) for parts in places))


def _find(source: Source, root: Path, name: str) -> Path | None:
    """The first candidate that is not known to be from the other dataset."""
    for path in _candidates(source, root, name):
        if OWNERS.get(fingerprint(path), source.name) == source.name:
            return path
    return None


def _missing(source: Source, root: Path, name: str) -> NoReturn:
    others = [f" {p} is {OWNERS[fingerprint(p)]}'s." for p in _candidates(source, root, name)]
    raise MissingFile(
        f"{source.name}'s {name} is not in {root}.{''.join(others)} Pass download=True to fetch it"
    )


def _download_if_missing(source: Source, root: Path, name: str) -> None:
    target = root / source.name / "raw" / f"{name}.gz"
    taken = os.path.lexists(target)  # asked first: another process may deliver it at any moment
    if _find(source, root, name):
        return
    if taken:
        raise RuntimeError(f"{target} is not {source.name}'s file. Move it away to download that")
    with needs_extras("Downloading"):
        import pooch
        import tqdm  # noqa: F401 (pooch draws its progress bar with it)
    checksum, failures = source.sha256[FILES.index(name)], []
    for url in (mirror + target.name for mirror in source.mirrors):
        try:  # pooch writes to a temporary file, and renames it once the checksum is right
            pooch.retrieve(url, checksum, target.name, target.parent, progressbar=True)
        except (OSError, ValueError) as error:
            failures.append(f"\n  {url}: {error}")
        else:
            with contextlib.suppress(OSError):  # that file was private. Follow the folder instead.
                target.chmod(target.parent.stat().st_mode & 0o666)
            return
    raise RuntimeError(f"could not download {target}:{''.join(failures)}")
