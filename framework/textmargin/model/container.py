"""The model file's container: a zip of a JSON manifest and `.npy` arrays, with no pickle."""

import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.options import instantiate, options_of, saved_defaults
from textmargin.components.registry import LOCAL, Registry
from textmargin.errors import ConfigError, ModelFileError, PluginError
from textmargin.model.migrations import FORMAT_VERSION, MIGRATIONS

_MANIFEST = "manifest.json"
_DIGEST = "manifest.sha256"
_LONG_LIST = 1000
_SHARED_BYTES = 4000
# Files are written uncompressed. This leaves room for one that a user has zipped again.
_MAX_EXPANSION = 100
MAX_EMPTY_WIDTH = 2**25
"""The most columns that a matrix may declare beyond what the file's size could fill."""


class Encoder:
    """Turns a state into JSON, setting its arrays aside."""

    def __init__(self, registry: Registry) -> None:
        self.members: dict[str, bytes] = {}
        self._registry = registry

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return {"$array": self._store(value)}
        if sparse.issparse(value):
            matrix = sparse.csr_array(value)
            parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
            return {"$csr": self.encode(parts)}
        if isinstance(value, list | tuple):
            if len(value) > _LONG_LIST and set(map(type, value)) == {str}:
                return {"$strings": self._store(np.frombuffer(json.dumps(value).encode(), "u1"))}
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            if any(key.startswith("$") for key in value):
                return {"$items": self.encode(list(value.items()))}
            return {key: self.encode(item) for key, item in value.items()}
        if attrs.has(type(value)):
            entry = self._registry.entry_for(value)
            origin = {
                key: getattr(entry, key) for key in ("kind", "name", "distribution", "version")
            }
            return {"$component": origin | {"options": self.encode(options_of(value))}}
        raise PluginError(
            f"a model file cannot hold a {type(value).__name__}: options and state() may have only "
            "JSON values with string keys, numeric arrays, sparse matrices and components"
        )

    def _store(self, array: np.ndarray) -> dict[str, Any]:
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
        content = buffer.getvalue()
        name = f"arrays/{len(self.members)}.npy"
        if len(content) > _SHARED_BYTES:  # targets have their vocabulary in common
            name = next((known for known, x in self.members.items() if x == content), name)
        self.members[name] = content
        return {"file": name, "crc32": zlib.crc32(content)}


class Decoder:
    """The inverse of `Encoder`. It checks every array, since compiled code will trust them."""

    def __init__(self, archive: zipfile.ZipFile, registry: Registry, size: int) -> None:
        self._archive = archive
        self._registry = registry
        self._max_width = MAX_EMPTY_WIDTH + size

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        match value:
            case {"$float": text}:
                return float(text)
            case {"$array": member}:
                return self._array(member)
            case {"$strings": member}:
                return json.loads(self._array(member).tobytes())
            case {"$items": items}:
                return dict(self.decode(items))
            case {"$csr": parts}:
                return _checked_matrix(self._max_width, **self.decode(parts))
            case {"$component": record}:
                return self._component(record)
        return {key: self.decode(item) for key, item in value.items()}

    def _array(self, member: Mapping[str, Any]) -> np.ndarray:
        name = member["file"]
        # Reading checks the bytes against the zip's checksum, and this ties that to the manifest.
        if member["crc32"] != self._archive.getinfo(name).CRC:
            raise ValueError(f"{name} has been altered")
        content = self._archive.read(name)
        header = io.BytesIO(content)
        np.lib.format.read_magic(header)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
        if fortran_order or dtype.kind not in "biuf":
            raise ValueError(f"{name} is not a plain numeric array")
        stored = np.frombuffer(content, dtype, offset=header.tell()).reshape(shape)
        array = stored.astype(dtype.newbyteorder("="))
        if dtype.kind == "f" and np.isnan(array).any():
            raise ValueError(f"{name} holds NaN")
        return array

    def _component(self, record: Mapping[str, Any]) -> Any:
        kind = record["kind"]
        name = record["name"]
        distribution = record["distribution"]
        try:
            entry = self._registry.entry(kind, name)
        except ConfigError:
            cure = (
                "which was registered by hand: add it to a Registry and pass that to load"
                if distribution == LOCAL
                else f"from the distribution {distribution} {record['version']}: install it"
            )
            raise PluginError(f"the model needs the {kind} '{name}', {cure}") from None
        try:
            options = saved_defaults(entry.value) | self.decode(record["options"])
            return instantiate(entry.value, options, f"{kind} '{name}'")
        except ConfigError as error:
            raise PluginError(
                f"the model was saved with {distribution} {record['version']}, and does not fit "
                f"the installed {entry.distribution} {entry.version}: {error}"
            ) from None


def _checked_matrix(
    max_width: int, data: Any, indices: Any, indptr: Any, shape: Any
) -> sparse.csr_array:
    if len(shape) != 2 or max(shape) > max_width:
        raise ValueError(f"a sparse matrix has the shape {shape}, far more than the file holds")
    if indices.dtype.kind != "i" or indptr.dtype.kind != "i":
        raise ValueError("a sparse matrix has indices that are not integers")
    if data.dtype == np.float16:  # SciPy builds such a matrix, and then fails to index it
        raise ValueError("a sparse matrix has values of half precision")
    matrix = sparse.csr_array((data, indices, indptr), tuple(shape))
    matrix.check_format(full_check=True)
    if (np.diff(indptr) < 0).any() or indptr[-1] != len(data):  # SciPy skips this if it is empty
        raise ValueError("a sparse matrix has rows that do not fit its values")
    return matrix


def write_archive(file: IO[bytes], content: Mapping[str, Any], registry: Registry) -> None:
    """The same content always gives the same bytes."""
    encoder = Encoder(registry)
    manifest = {"format": "textmargin", "format_version": FORMAT_VERSION, **encoder.encode(content)}
    text = json.dumps(manifest, indent=1, allow_nan=False).encode()
    digest = hashlib.sha256(text).hexdigest().encode()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {_MANIFEST: text, _DIGEST: digest, **encoder.members}.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def read_archive(file: IO[bytes], name: str, registry: Registry) -> dict[str, Any]:
    """The content of a model file. Damage shows as whichever exception it causes."""
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        if _MANIFEST not in archive.namelist():
            raise ModelFileError(f"{name} is not a textmargin model: it has no {_MANIFEST}")
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > _MAX_EXPANSION * size:
            raise ValueError(f"it would unpack to {unpacked:,} bytes")
        text = archive.read(_MANIFEST)
        manifest = json.loads(text)
        version = manifest["format_version"]
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"{name} has format version {version}, newer than the {FORMAT_VERSION} that this "
                "textmargin reads; upgrade textmargin"
            )
        if archive.read(_DIGEST).decode() != hashlib.sha256(text).hexdigest():
            raise ValueError("its manifest has been altered")
        for older in range(version, FORMAT_VERSION):
            manifest = MIGRATIONS[older](manifest)
        return Decoder(archive, registry, unpacked).decode(manifest)
