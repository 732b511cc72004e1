"""The model file: a zip of one JSON document and its arrays. Nothing in it is ever run."""

import io
import json
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np

from fdd_core.errors import InputError
from fdd_core.stored import from_plain, to_plain

FORMAT, VERSION = "fdd-model", 1
MOST_UNPACKED_BYTES = 2 << 30
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)
DAMAGED = "This is no FDD model file, or it is damaged. Download it again, or refit the model."


def write(content: Any, path: str | PathLike) -> None:
    """The file appears whole or not at all."""
    target = Path(path)
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

            def put(array: np.ndarray) -> str:
                name = f"arrays/{len(archive.filelist)}.npy"
                with archive.open(name, "w") as member:
                    np.save(member, array, allow_pickle=False)
                return name

            document = {"format": FORMAT, "version": VERSION, "model": to_plain(content, put)}
            archive.writestr("model.json", json.dumps(document))
        draft.replace(target)
    except FileNotFoundError:
        raise InputError(f"The folder {target.parent} does not exist. Create it, or save elsewhere.") from None
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | PathLike | IO[bytes]) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > MOST_UNPACKED_BYTES:
                raise InputError("This file unpacks to more than 2 GB, which no FDD model does. Check the file.")
            document = json.loads(archive.read("model.json"))
            if document["format"] != FORMAT:
                raise InputError(DAMAGED)
            if document["version"] > VERSION:
                raise InputError("This model was saved by a newer FDD. Upgrade FDD to open it.")
            return from_plain(document["model"], lambda name: np.load(io.BytesIO(archive.read(name))))
    except FileNotFoundError:
        raise InputError(f"There is no model file {path}. Check the path.") from None
    except InputError:
        raise
    except (*DAMAGE, MemoryError) as error:
        raise InputError(DAMAGED) from error
