"""Exports in, Dataset out."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError

if TYPE_CHECKING:
    from fdd_core.data.exports.importing import Export

Paths: TypeAlias = str | PathLike | Sequence[str | PathLike]
Data: TypeAlias = Dataset | pd.DataFrame | Paths


def read(path: Paths, day_first: bool | None = None, timezone: str | None = None, **settings: Any) -> Dataset:
    """Read a file, a folder or a list of files.

    `settings` are `profile=` (a Profile, its JSON or its file), `progress=`, and any field of Profile.
    """
    return read_export(path, day_first=day_first, timezone=timezone, **settings).dataset


def read_export(
    path: Paths,
    profile: Profile | Mapping[str, Any] | str | PathLike | None = None,
    progress: Callable[[float, str], None] | None = None,
    **settings: Any,
) -> "Export":
    """As `read`, giving also the profile with every guess and the report of what was read and left out."""
    from fdd_core.data.exports.importing import Reading

    if isinstance(profile, str | PathLike):
        profile = Profile.load(Path(profile))
    saved = profile.to_json() if isinstance(profile, Profile) else dict(profile or {})
    given = Profile.from_json(saved | {name: value for name, value in settings.items() if value is not None})
    paths = [path] if isinstance(path, str | PathLike) else path
    if not isinstance(paths, Sequence) or not all(isinstance(it, str | PathLike) for it in paths):
        raise InputError(
            f"A {type(path).__name__} cannot be read as data. Give a DataFrame, a path or a list of paths."
        )
    return Reading([Path(it) for it in paths], given, progress).run()


def as_dataset(data: Data) -> Dataset:
    if isinstance(data, Dataset):
        return data
    return Dataset.from_frame(data) if isinstance(data, pd.DataFrame) else read(data)
