"""glTF and GLB: version 2, with Draco or without, and the version 1 that older 3D Tiles hold."""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from xfly_core.errors import InputError, require
from xfly_sim_bridge.mesh.readers.parts import (
    GREY,
    Part,
    Sources,
    checked_image,
    require_few_enough,
    translation,
)

_NUMBERS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_UNREAD = (
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "EXT_mesh_gpu_instancing",
)
# What a damaged file raises, wherever the damage is.
DAMAGE = (LookupError, ValueError, TypeError, AttributeError, RecursionError, struct.error)


def read_gltf(data: bytes, folder: Path, sources: Sources) -> tuple[list[Part], np.ndarray]:
    """The parts, in the file's own axes, and the (3,) centre that CESIUM_RTC says they lie around."""
    try:
        model = _Model(data, folder, sources)
        centre = _extension(model.tree, "CESIUM_RTC").get("center", (0, 0, 0))
        return model.parts(), np.array(centre, float).reshape(3)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"its glTF is damaged or cut short ({type(error).__name__}: {error})") from None


def linked_path(folder: Path, uri: str) -> Path:
    require("://" not in uri, f"{uri} is not a local file; download it, and link to it by a relative path")
    return folder / unquote(uri.partition("?")[0]).replace("\\", "/")


def column_major(numbers: list[float] | None) -> np.ndarray:
    """A (4, 4) transform as glTF and 3D Tiles write it; the identity for none."""
    return np.array(numbers, float).reshape(4, 4).T if numbers else np.eye(4)


def _extension(item: dict, name: str) -> dict:
    return item.get("extensions", {}).get(name, {})


def _unpack(data: bytes) -> tuple[dict, bytes]:
    """The JSON, and the binary body of a GLB."""
    if not data.startswith(b"glTF"):
        return json.loads(data), b""
    version, _, length = struct.unpack_from("<3I", data, 4)
    chunk_header = 8 if version > 1 else 0
    return json.loads(data[20 : 20 + length].rstrip(b"\0")), data[20 + length + chunk_header :]


def _placement(node: dict) -> np.ndarray:
    if "matrix" in node:
        return column_major(node["matrix"])
    from transforms3d.quaternions import quat2mat

    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix = translation(node.get("translation", (0, 0, 0)))
    matrix[:3, :3] = quat2mat((w, x, y, z)) * node.get("scale", 1)
    return matrix


def _fractions(values: np.ndarray) -> np.ndarray:
    """Normalised integers as floats."""
    return values / np.iinfo(values.dtype).max if values.dtype.kind in "iu" else values


def _faces(indices: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return indices.reshape(-1, 3)
    first = indices[:-2] if mode == _STRIP else np.full_like(indices[:-2], indices[0])
    faces = np.stack([first, indices[1:-1], indices[2:]], axis=1)
    if mode == _STRIP:
        faces[1::2] = faces[1::2, ::-1]  # every other one winds backwards
    return faces


class _Model:
    """Version 1 keeps in dictionaries what version 2 keeps in lists, so the same look-ups serve both."""

    def __init__(self, data: bytes, folder: Path, sources: Sources) -> None:
        self.tree, self.body = _unpack(data)
        self.folder, self.sources = folder, sources
        self.buffers: dict[Any, bytes] = {}
        self.images: dict[Any, bytes] = {}
        for name in self.tree.get("extensionsRequired", ()):
            require(name not in _UNREAD, f"it needs {name}, which is not read; export it plain or with Draco")

    def parts(self) -> list[Part]:
        scenes = self.tree.get("scenes")
        roots = scenes[self.tree.get("scene", 0)].get("nodes", ()) if scenes else ()
        placed = [found for root in roots for found in self._primitives(root, np.eye(4))]
        require_few_enough(sum(self._corner_count(primitive) for primitive, _ in placed) // 3)
        return [self._part(primitive).moved(matrix) for primitive, matrix in placed]

    def _primitives(self, key: Any, outer: np.ndarray) -> Iterator[tuple[dict, np.ndarray]]:
        """The surfaces at and under a node, with their transforms. Points and lines are left out."""
        node = self.tree["nodes"][key]
        matrix = outer @ _placement(node)
        for mesh in [node["mesh"]] if "mesh" in node else node.get("meshes", ()):
            for primitive in self.tree["meshes"][mesh]["primitives"]:
                if primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP, _FAN):
                    yield primitive, matrix
        for child in node.get("children", ()):
            yield from self._primitives(child, matrix)

    def _corner_count(self, primitive: dict) -> int:
        return self.tree["accessors"][primitive.get("indices", primitive["attributes"]["POSITION"])]["count"]

    def _part(self, primitive: dict) -> Part:
        attributes, faces = self._geometry(primitive)
        vertices = attributes["POSITION"].astype(float)
        material = self.tree["materials"][primitive["material"]] if "material" in primitive else {}
        colour, texture = self._paint(material)
        uv = attributes.get(f"TEXCOORD_{int(texture.get('texCoord', 0))}")
        if texture and uv is not None:
            uv = _transformed(uv, _extension(texture, "KHR_texture_transform"))
            return Part(vertices, faces, GREY, self._image(texture["index"]), uv)
        if "COLOR_0" in attributes:
            colour = _fractions(attributes["COLOR_0"])[:, :3] * (1 if colour is None else colour)
        return Part(vertices, faces, GREY if colour is None else colour.clip(0, 1) ** (1 / 2.2))  # to sRGB

    def _geometry(self, primitive: dict) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The vertices' attributes by name, and (F, 3) faces."""
        keys = primitive["attributes"]
        names = [name for name in keys if name.startswith(("POSITION", "TEXCOORD", "COLOR"))]
        if draco := _extension(primitive, _DRACO):
            mesh = _decode_draco(bytes(self._view(draco["bufferView"])))
            values = {
                name: mesh.get_attribute_by_unique_id(draco["attributes"][name])["data"] for name in names
            }
            faces = np.asarray(mesh.faces, np.int64).reshape(-1, 3)
        else:
            values = {name: self._array(keys[name]) for name in names}
            indexed = "indices" in primitive
            indices = self._array(primitive["indices"]) if indexed else np.arange(len(values["POSITION"]))
            faces = _faces(indices.astype(np.int64).ravel(), primitive.get("mode", _TRIANGLES))
        for name in names:
            if self.tree["accessors"][keys[name]].get("normalized"):
                values[name] = _fractions(values[name])
        return values, faces

    def _paint(self, material: dict) -> tuple[np.ndarray | None, dict]:
        """A material's linear colour, if it states one, and the reference to its texture, if it has one."""
        old = {
            **material.get("values", {}),
            **_extension(material, "KHR_materials_common").get("values", {}),
            **_extension(material, "KHR_techniques_webgl").get("values", {}),
        }
        for value in old.values():
            if isinstance(value, str | dict):
                return None, value if isinstance(value, dict) else {"index": value}
        metal = material.get("pbrMetallicRoughness", {})
        gloss = _extension(material, "KHR_materials_pbrSpecularGlossiness")
        colour = metal.get("baseColorFactor") or gloss.get("diffuseFactor") or old.get("diffuse")
        texture = (
            metal.get("baseColorTexture") or gloss.get("diffuseTexture") or material.get("emissiveTexture")
        )
        return np.array(colour[:3], float) if colour else None, texture or {}

    def _image(self, texture_key: Any) -> bytes:
        texture = self.tree["textures"][texture_key]
        key = texture.get("source", _extension(texture, "EXT_texture_webp").get("source"))
        if key not in self.images:
            image = self.tree["images"][key]
            view = image.get("bufferView", _extension(image, "KHR_binary_glTF").get("bufferView"))
            data = self._linked(image["uri"], "texture") if view is None else bytes(self._view(view))
            linked = view is None and not image["uri"].startswith("data:")
            self.images[key] = checked_image(data, image["uri"] if linked else str(image.get("name", key)))
        return self.images[key]

    def _array(self, key: Any) -> np.ndarray:
        accessor = self.tree["accessors"][key]
        require("sparse" not in accessor, "it has sparse accessors, which are not read")
        number = np.dtype(_NUMBERS[accessor["componentType"]])
        width = _WIDTHS[accessor["type"]]
        view = self.tree["bufferViews"][accessor["bufferView"]]
        stride = view.get("byteStride") or accessor.get("byteStride") or width * number.itemsize
        data = self._view(accessor["bufferView"])
        offset = accessor.get("byteOffset", 0)
        return np.ndarray((accessor["count"], width), number, data, offset, (stride, number.itemsize))

    def _view(self, key: Any) -> memoryview:
        view = self.tree["bufferViews"][key]
        name = view["buffer"]
        if name not in self.buffers:
            uri = (
                None if name in ("binary_glTF", "KHR_binary_glTF") else self.tree["buffers"][name].get("uri")
            )
            self.buffers[name] = self._linked(uri, "buffer") if uri else self.body
        start = int(view.get("byteOffset", 0))
        length = int(view["byteLength"])
        require(start + length <= len(self.buffers[name]), "it is cut short")
        return memoryview(self.buffers[name])[start : start + length]

    def _linked(self, uri: str, what: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return self.sources.read(linked_path(self.folder, uri), what)


def _transformed(uv: np.ndarray, transform: dict) -> np.ndarray:
    cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    return (uv * transform.get("scale", 1)) @ [[cos, -sin], [sin, cos]] + transform.get("offset", 0)


def _decode_draco(data: bytes) -> Any:
    import DracoPy

    try:
        return DracoPy.decode(data)
    except Exception as error:  # DracoPy's errors share no narrower base
        raise InputError(f"its Draco data is damaged ({error})") from None
