"""One flight from above and from the side, as SVG."""

import base64
import io

import numpy as np
from PIL import Image

from xfly_core.geometry import step_lengths
from xfly_core.maps import MapFrame, goal_region
from xfly_core.stopping import deployed_stop, first_stop
from xfly_core.tasks import Task
from xfly_sim_bridge.world import WorldSource
from xfly_training.rollout.flight import Flight

SIZE, PLOT_HEIGHT = 448, 100  # pixels
HEADROOM = 5.0  # metres above and below the lines of the altitude plot
MARGIN = 15.0  # metres around the goal region and the flights
ORANGE, GREEN, INK = "#ff8a1f", "#2fe06b", "#1c2430"


def flight_map(task: Task, flight: Flight, radius: float, world: WorldSource | None) -> str:
    """Without a world that draws maps, the ground is blank."""
    region = goal_region(task, radius)
    shown = np.vstack([task.poses[:, :2], flight.track[:, :2], region])
    frame = MapFrame.around(shown, SIZE, MARGIN)
    route = frame.pixels(task.poses)
    track = frame.pixels(flight.track)
    chances = first_stop(flight.stop_probability)
    stop = stop_step(flight)

    ground = world.top_view(task.scene, shown, SIZE, MARGIN) if world else None
    shapes = [f'<image width="{SIZE}" height="{SIZE}" href="{jpeg_source(ground.rgb)}"/>'] if ground else []
    if not task.absent:
        shapes.append(_area(frame.pixels(region), GREEN))
    if task.outline is not None:
        shapes.append(_area(frame.pixels(task.outline), "white"))
    shapes += [
        _line(route, INK, 5) + _line(route, "white", 3),
        _line(track[stop:], ORANGE, 2, dashes="5 5"),
        _line(track[: stop + 1], INK, 5) + _line(track[: stop + 1], ORANGE, 3),
        _circle(route[0], 5, f'fill="white" stroke="{INK}"'),
        *(
            _circle(track[anchor], 9 * chance**0.5, f'fill="{ORANGE}" stroke="{INK}"')
            for anchor, chance in zip(flight.anchors, chances, strict=False)
            if chance > 0.01
        ),
    ]
    if flight.collided:
        for arm in np.array([(7, 7), (7, -7)]):
            shapes.append(_line(np.array([track[-1] - arm, track[-1] + arm]), "#e01b24", 4))
    shapes.append(
        f'<rect y="{SIZE - 26}" width="140" height="26" fill="white" fill-opacity=".8"/>'
        f'<text x="8" y="{SIZE - 7}" font-size="17" fill="{INK}">{frame.span:.0f} m across</text>'
    )
    return f'<svg viewBox="0 0 {SIZE} {SIZE}">{"".join(shapes)}</svg>'


def altitude_plot(task: Task, flight: Flight) -> str:
    """The flight's z against the distance flown, over the expert's."""
    route, track = (
        np.column_stack([np.append(0, step_lengths(poses).cumsum()), poses[:, 2]])
        for poses in (task.poses, flight.track)
    )
    both = np.vstack([route, track])
    length = max(both[:, 0].max(), 1)
    low = both[:, 1].min() - HEADROOM
    high = both[:, 1].max() + HEADROOM
    scale = SIZE / length, -PLOT_HEIGHT / (high - low)
    route = (route - (0, high)) * scale
    track = (track - (0, high)) * scale
    stop = stop_step(flight)
    shapes = [
        _line(route, INK, 5) + _line(route, "white", 3),
        _line(track[stop:], ORANGE, 2, dashes="5 5") + _line(track[: stop + 1], ORANGE, 3),
        f'<g font-size="15" fill="{INK}"><text x="4" y="15">z = {high:.0f} m</text>',
        f'<text x="4" y="{PLOT_HEIGHT - 4}">{low:.0f} m</text>',
        f'<text x="{SIZE - 4}" y="{PLOT_HEIGHT - 4}" text-anchor="end">{length:.0f} m flown</text></g>',
    ]
    return f'<svg viewBox="0 0 {SIZE} {PLOT_HEIGHT}">{"".join(shapes)}</svg>'


def stop_step(flight: Flight) -> int:
    """Where in its track a deployed flight would have ended."""
    ends = np.append(flight.anchors, len(flight.track) - 1)
    return int(ends[deployed_stop(flight.stop_probability)])


def jpeg_source(rgb: np.ndarray) -> str:
    jpeg = io.BytesIO()
    Image.fromarray(rgb).save(jpeg, "jpeg", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _listed(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _area(corners: np.ndarray, colour: str) -> str:
    style = f'fill="{colour}" fill-opacity=".25" stroke="{colour}" stroke-width="2"'
    return f'<polygon points="{_listed(corners)}" {style}/>'


def _line(points: np.ndarray, colour: str, width: int, dashes: str = "none") -> str:
    return (
        f'<polyline points="{_listed(points)}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dashes}" stroke-linejoin="round"/>'
    )


def _circle(centre: np.ndarray, radius: float, style: str) -> str:
    return f'<circle cx="{centre[0]:.1f}" cy="{centre[1]:.1f}" r="{radius:.1f}" {style}/>'
