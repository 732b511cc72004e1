"""From an upload to a stored data set, as a job; and the saved profiles."""

import json
import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from fdd_core.data.appending import append
from fdd_core.data.dataset import Dataset
from fdd_core.data.exports import files
from fdd_core.data.exports.importing import Export, Reading
from fdd_core.data.numbers import Question
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError
from fdd_core.workspace import datasets, jobs, preparation
from fdd_core.workspace.names import checked_name
from fdd_core.workspace.workspace import Workspace

KIND = "import"
UPLOAD_LIFE = 24 * 3600  # seconds that an upload waits for its import
_COMPLETE = ".complete"
_WINDOWS_DEVICES = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?"


def begin_upload(workspace: Workspace, sizes: list[int]) -> str:
    """Refuses what is too large before a byte is sent. Gives the upload's token."""
    files.refuse_past_limits(sum(sizes), len(sizes))
    uploads = workspace.folder("uploads")
    for stale in [it for it in uploads.iterdir() if time.time() - it.stat().st_mtime > UPLOAD_LIFE]:
        shutil.rmtree(stale, ignore_errors=True)
    if shutil.disk_usage(uploads).free < 2 * sum(sizes):
        raise InputError("The server's disk is too full for these files. Delete data sets that are no longer needed.")
    token = secrets.token_hex(16)
    (uploads / token).mkdir()
    return token


def receive(workspace: Workspace, token: str, number: int, name: str, offset: int, piece: IO[bytes]) -> None:
    """A piece of the upload's file `number`. Each file has a folder, so that like names do not collide."""
    files.refuse_past_limits(offset, number + 1)
    file = _upload(workspace, token) / f"{number:05}" / _file_name(name)
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as target:
        if target.tell() != offset:
            raise InputError(f"A piece of {file.name} was lost on the way. Upload it again.")
        shutil.copyfileobj(piece, target, 2**20)


def complete_upload(workspace: Workspace, token: str) -> None:
    (_upload(workspace, token) / _COMPLETE).touch()


def uploaded(workspace: Workspace, token: str) -> list[Path]:
    found = _files_in(_upload(workspace, token))
    if not found or not (_upload(workspace, token) / _COMPLETE).exists():
        raise InputError("This upload was not finished. Upload the files again.")
    return found


def waiting(workspace: Workspace) -> dict[str, list[Path]]:
    """The uploads that are neither imported nor discarded yet."""
    return {mark.parent.name: _files_in(mark.parent) for mark in workspace.folder("uploads").glob(f"*/{_COMPLETE}")}


def discard(workspace: Workspace, token: str) -> None:
    with suppress(InputError):  # it is gone already
        shutil.rmtree(_upload(workspace, token), ignore_errors=True)


def start(
    workspace: Workspace, token: str, profile: Profile, name: str, into: int | None = None, save_as: str = ""
) -> int:
    """The id of the job, whose result is the data set's id. With `into`, the files are appended to that one."""
    uploaded(workspace, token)
    name = checked_name(name, "data set") if into is None else datasets.get(workspace, into).name
    arguments = {"token": token, "profile": profile.to_json(), "name": name, "into": into, "save_as": save_as.strip()}
    return jobs.start(workspace, KIND, f"Importing {name}", run, **arguments)


def rehearse() -> None:
    """Importing this module is all that an import waits for."""


def run(job: jobs.RunningJob, token: str, profile: dict[str, Any], name: str, into: int | None, save_as: str) -> int:
    workspace, waited_at = job.workspace, _upload(job.workspace, token)
    held = waited_at.rename(job.folder / "upload")  # whatever ends the job now also removes the upload
    try:
        export = Reading(
            _files_in(held), Profile.from_json(profile), lambda at, text: job.progress(0.8 * at, text)
        ).run()
        record = None if into is None else datasets.get(workspace, into)
        dataset = export.dataset if record is None else _appended(workspace, record, export)
    except Question:
        held.rename(waited_at)  # the answer should not cost another upload
        raise
    job.progress(0.85, "Checking the tags and storing the samples")
    with preparation.storing(job, dataset, name, record) as dataset_id:
        earlier = history(workspace, dataset_id)
        entry = {"at": time.time(), "profile": export.profile.to_json(), "sentences": export.report.sentences()}
        datasets.set_detail(workspace, dataset_id, "imports", [*earlier, entry | {"gaps": export.report.gaps}])
        if save_as:
            save_profile(workspace, save_as, export.profile)
        kept = _originals(workspace, dataset_id, len(earlier))
        shutil.rmtree(kept, ignore_errors=True)
        (held / _COMPLETE).unlink()
        held.rename(kept)
    return dataset_id


def _appended(workspace: Workspace, record: datasets.DatasetRecord, export: Export) -> Dataset:
    old, new = preparation.uncut(workspace, record.id), export.dataset
    if "batch" in old.frame and "batch" not in new.frame and len(export.report.files) == 1:
        name = files.stem_of(export.report.files[0])
        new = replace(new, frame=new.frame.assign(batch=name))
        export.report.note(f"The file is one batch, named {name}.")
    joined, notes = append(old, new)
    export.report.notes += notes
    return joined


def history(workspace: Workspace, dataset_id: int) -> list[dict[str, Any]]:
    """Each import into a data set, the oldest first: `at`, `profile`, `sentences` and `gaps`."""
    return datasets.detail(workspace, dataset_id, "imports", [])


def originals(workspace: Workspace, dataset_id: int, number: int) -> list[Path]:
    """The files of one import in `history`, as they were uploaded."""
    return _files_in(_originals(workspace, dataset_id, number))


def profiles(workspace: Workspace) -> dict[str, Profile]:
    rows = workspace.query("SELECT name, profile FROM import_profiles ORDER BY name")
    return {name: Profile.from_json(json.loads(profile)) for name, profile in rows}


def save_profile(workspace: Workspace, name: str, profile: Profile) -> None:
    """A profile of the same name is replaced."""
    with workspace.transaction() as connection:
        connection.execute("REPLACE INTO import_profiles VALUES (?, ?)", (name, json.dumps(profile.to_json())))


def delete_profile(workspace: Workspace, name: str) -> None:
    with workspace.transaction() as connection:
        connection.execute("DELETE FROM import_profiles WHERE name = ?", (name,))


def _originals(workspace: Workspace, dataset_id: int, number: int) -> Path:
    return datasets.folder(workspace, dataset_id) / f"originals-{number + 1}"


def _upload(workspace: Workspace, token: str) -> Path:
    if not (re.fullmatch("[0-9a-f]{32}", str(token)) and (workspace.folder("uploads") / token).is_dir()):
        raise InputError("These files were imported or discarded already. Upload them again if you need them.")
    return workspace.folder("uploads") / token


def _files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*"), key=lambda file: (files.natural_order(file.name), file))


def _file_name(name: str) -> str:
    """The user's name for a file, made safe for any file system."""
    plain = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).encode()[-200:].decode(errors="ignore").strip(" .")
    return f"_{plain}" if not plain or re.fullmatch(_WINDOWS_DEVICES, plain) else plain
