"""The container of every stored format: a versioned, pickle-free npz file, written atomically."""

from __future__ import annotations

import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.samples import Array

T = TypeVar("T")

MAX_BYTES = 1 << 30  # unpacked
PARTIAL_SUFFIX = ".partial"
_HEADER = "header.json"


@dataclass(frozen=True)
class Format:
    name: str
    version: int

    def write(
        self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array], mode: int = 0o644
    ) -> None:
        """Replace `path` in one step: a power cut leaves the old file or the new one."""
        text = json.dumps({**header, "format": self.name, "version": self.version})
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, partial = tempfile.mkstemp(PARTIAL_SUFFIX, f".{path.name}.", path.parent)
        try:
            with open(handle, "wb") as file:
                with zipfile.ZipFile(file, "w") as archive:
                    # Entries carry no date, so equal contents give equal bytes.
                    archive.writestr(zipfile.ZipInfo(_HEADER), text)
                    for name, array in arrays.items():
                        entry = zipfile.ZipInfo(f"{name}.npy")
                        entry.compress_type = zipfile.ZIP_DEFLATED
                        with archive.open(entry, "w") as member:
                            np.save(member, array, allow_pickle=False)
                file.flush()
                os.fchmod(handle, mode)
                os.fsync(handle)
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def read(self, path: Path, build: Callable[[dict[str, Any], dict[str, Array]], T]) -> T:
        """`build(header, arrays)` of the file. Whatever `build` raises counts as damage."""
        try:
            file = path.open("rb")
        except OSError as error:
            raise UserError(f"cannot open the {self.name} {path}: {error.strerror}") from error
        try:
            with file, zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise UserError(f"{path} unpacks to more than the limit of 1 GiB")
                header = json.loads(archive.read(_HEADER))
                self._check(path, header)
                return build(header, _arrays(archive))
        except UserError:
            raise
        except Exception as error:  # zipfile, zlib, json and numpy each have their own kinds
            raise DamagedFileError(f"{path} is damaged, or not a {self.name}: {error!r}") from error

    def _check(self, path: Path, header: Mapping[str, Any]) -> None:
        if header["format"] != self.name:
            raise UserError(f"{path} holds a {header['format']!r}, not a {self.name}")
        if header["version"] > self.version:
            raise UserError(
                f"{path} is a {self.name} of version {header['version']}, and this release reads "
                f"up to version {self.version}: upgrade driver_tl_ros"
            )


def _arrays(archive: zipfile.ZipFile) -> dict[str, Array]:
    arrays = {}
    for name in archive.namelist():
        if name != _HEADER:
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reaching the end also verifies the checksum
                    raise ValueError(f"{name} is longer than its shape")
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            arrays[name.removesuffix(".npy")] = array
    return arrays
