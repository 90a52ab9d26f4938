"""One small site, written in each format: a field in four colours at z = 50, with a barn and a mast."""

import io
import json
import struct

import DracoPy
import numpy as np
import trimesh
from PIL import Image

GROUND = 50.0
QUARTERS = {(-1, 1): (200, 0, 0), (1, 1): (0, 200, 0), (-1, -1): (0, 0, 200), (1, -1): (200, 200, 0)}
FIELD = np.array([(-200, -200, GROUND), (200, -200, GROUND), (200, 200, GROUND), (-200, 200, GROUND)])
FIELD_FACES = np.array([(0, 1, 2), (0, 2, 3)])
FIELD_UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], float)  # from the top left
BARN = trimesh.creation.box(bounds=[(40, 40, GROUND), (70, 60, GROUND + 20)])
MAST = trimesh.creation.box(bounds=[(-60.2, 19.8, GROUND), (-59.8, 20.2, GROUND + 45)])
LANDMARKS = [
    {"phrase": "red barn", "outline": [[40, 40], [70, 40], [70, 60], [40, 60]]},
    {"phrase": "mast", "outline": [[-60, 20]]},
    {"phrase": "windmill", "absent": True},
]
Y_UP = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])  # from z up


def png(colour=None):
    image = np.zeros((64, 64, 3), np.uint8)
    for (east, north), own in QUARTERS.items():
        image[16 - 16 * north :][:32, 16 + 16 * east :][:, :32] = colour or own
    file = io.BytesIO()
    Image.fromarray(image).save(file, "png")
    return file.getvalue()


def write_obj(folder, move=lambda points: points, relative=False):
    def listed(keyword, rows):
        return "".join(f"{keyword} {' '.join(map(str, row))}\n" for row in rows)

    text = "mtllib yard.mtl\n" + listed("v", move(FIELD)) + listed("vt", FIELD_UV * (1, -1) + (0, 1))
    text += "usemtl field\nf 1/1 2/2 3/3 4/4\nusemtl paint\n"
    for before, box in [(4, BARN), (12, MAST)]:
        text += listed("v", move(box.vertices)) + listed("f", box.faces + (-8 if relative else before + 1))
    (folder / "yard.obj").write_text(text)
    (folder / "yard.mtl").write_text("newmtl field\nmap_Kd field.png\nnewmtl paint\nKd 1 0 0\n")
    (folder / "field.png").write_bytes(png())
    return folder / "yard.obj"


def write_gltf(path, move=lambda points: points @ Y_UP.T):
    """By trimesh, which shares no code with our reader. The barn is placed by its node."""
    paint = trimesh.visual.TextureVisuals(FIELD_UV * (1, -1) + (0, 1), image=Image.open(io.BytesIO(png())))
    scene = trimesh.Scene(trimesh.Trimesh(move(FIELD), FIELD_FACES, visual=paint, process=False))
    barn = trimesh.Trimesh(move(BARN.vertices) - 7, BARN.faces, vertex_colors=(255, 0, 0, 255))
    scene.add_geometry(barn, transform=trimesh.transformations.translation_matrix((7, 7, 7)))
    if path.suffix == ".glb":
        path.write_bytes(scene.export(file_type="glb"))
    else:
        for name, data in scene.export(file_type="gltf").items():
            path.with_name(path.name if name.endswith(".gltf") else name).write_bytes(data)
    return path


def draco_glb(vertices, image):
    """The field's two triangles at these four vertices."""
    draco = DracoPy.encode(vertices, FIELD_FACES, quantization_bits=20, tex_coord=FIELD_UV)
    ids = {found["data"].shape[1]: found["unique_id"] for found in DracoPy.decode(draco).attributes}
    packed = {"bufferView": 0, "attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]}}
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}
    tree = {
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive | {"extensions": {"KHR_draco_mesh_compression": packed}}]}],
        "accessors": [{"count": 4}, {"count": 4}, {"count": 6}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 1}],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(draco)},
            {"buffer": 0, "byteOffset": len(draco), "byteLength": len(image)},
        ],
        "buffers": [{}],
    }
    text, body = json.dumps(tree).encode(), draco + image
    header = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(body), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(body), b"BIN") + body


def old_glb(vertices, centre):
    """glTF 1.0 with CESIUM_RTC, as ContextCapture wrote it."""
    blobs = {"at": vertices.astype("f4"), "uv": FIELD_UV.astype("f4"), "faces": FIELD_FACES.astype("u2")}
    blobs = {name: array.tobytes() for name, array in blobs.items()} | {"image": png()}
    starts = np.cumsum([0, *map(len, blobs.values())]).tolist()
    primitive = {"attributes": {"POSITION": "at", "TEXCOORD_0": "uv"}, "indices": "faces", "material": "m"}
    kinds = {"at": (5126, "VEC3", 4), "uv": (5126, "VEC2", 4), "faces": (5123, "SCALAR", 6)}
    tree = {
        "scene": "s",
        "scenes": {"s": {"nodes": ["n"]}},
        "nodes": {"n": {"meshes": ["m"]}},
        "meshes": {"m": {"primitives": [primitive]}},
        "accessors": {
            name: {"bufferView": name, "componentType": number, "type": kind, "count": count}
            for name, (number, kind, count) in kinds.items()
        },
        "materials": {"m": {"values": {"tex": "t"}}},
        "textures": {"t": {"source": "i"}},
        "images": {"i": {"extensions": {"KHR_binary_glTF": {"bufferView": "image"}}}},
        "bufferViews": {
            name: {"buffer": "binary_glTF", "byteOffset": start, "byteLength": len(blob)}
            for (name, blob), start in zip(blobs.items(), starts, strict=False)
        },
        "extensions": {"CESIUM_RTC": {"center": list(centre)}},
    }
    text = json.dumps(tree).encode()
    return (
        struct.pack("<4s4I", b"glTF", 1, 20 + len(text) + starts[-1], len(text), 0)
        + text
        + b"".join(blobs.values())
    )


def b3dm(glb, centre=(0, 0, 0)):
    table = json.dumps({"BATCH_LENGTH": 0, "RTC_CENTER": list(centre)}).encode()
    return struct.pack("<4s6I", b"b3dm", 1, 28 + len(table) + len(glb), len(table), 0, 0, 0) + table + glb


def write_tileset(path, root, centre=(0, 0, 0)):
    volume = {"boundingVolume": {"sphere": [*centre, 300]}, "geometricError": 8}
    path.write_text(json.dumps({"asset": {"version": "1.0"}, "root": volume | root}))
    return path
