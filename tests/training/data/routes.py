"""Routes with OpenFly's layout and quirks, made by flying its actions one step at a time."""

import json
import math

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ACTIONS = [9, 8, 2, 1, 4, 3, 3, 6, 9, 7, 5, 0]
LANDING = [-1, -1, 9, 3, 8, 0, -2, -2]


def route(actions=ACTIONS, name="env_airsim_16/astar_data/low_short/run"):
    """An annotation record, and the pose of every dense frame."""
    dense, rows = [(10.0, -20.0, -300.0, 7.0)], []

    def fly(action):
        x, y, z, yaw = dense[-1]
        heading = {1: yaw, 8: yaw, 9: yaw, 6: yaw + math.pi / 2, 7: yaw - math.pi / 2}.get(action)
        if heading is not None:
            x, y = x + 3 * math.cos(heading), y + 3 * math.sin(heading)
        climb, turn = {4: 3, -1: 3, 5: -3, -2: -3}.get(action, 0), {2: 30, 3: -30}.get(action, 0)
        dense.append((x, y, z + climb, yaw + math.radians(turn)))

    for action in actions:
        for _ in range({8: 1, 9: 2, -2: 1}.get(action, 0)):
            fly(action)
        rows.append(len(dense) - 1)
        if action not in (0, -2):
            fly(action)
    record = {
        "image_path": name,
        "gpt_instruction": 'Head to the "grey" café , then stop .',
        "action": list(actions),
        "index_list": [f"20250109_{row}" for row in rows],
        "pos": [list(dense[row][:3]) for row in rows],
        "yaw": [dense[row][3] for row in rows],
    }
    return record, np.array(dense)


def png(frame, size=(32, 18)):
    """Its red channel is ten times the frame's number."""
    return cv2.imencode(".png", np.full((size[1], size[0], 3), (0, 50, 10 * frame % 256), np.uint8))[
        1
    ].tobytes()


def write_parquet(root, record, dense, image=png):
    rows = [
        {"frame_index": n, "image": {"bytes": image(n), "path": f"a\\20250109_{n}.png"}, "pos": pose[:3]}
        for n, pose in enumerate(dense.tolist())
    ]
    file = root / "traj" / f"{record['image_path']}.parquet"
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows[::-1]), file)
    return file


def write_pngs(root, record):
    folder = root / "Image" / record["image_path"]
    folder.mkdir(parents=True)
    for stem in record["index_list"]:
        (folder / f"{stem}.png").write_bytes(png(int(stem.partition("_")[2])))
    return folder


def write_annotations(root, records):
    file = root / "Annotation" / "train.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(records))
    return file
