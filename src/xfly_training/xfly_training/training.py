"""Runs the stages of a job, each from the last one's weights."""

import logging
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import torch

from xfly_core.errors import require
from xfly_core.files import require_apart
from xfly_policy import checkpoint
from xfly_policy.config import BACKBONES, PolicyConfig
from xfly_policy.policy import Policy
from xfly_training.data.sources import DataSources
from xfly_training.engine import ranks
from xfly_training.engine.compiling import accelerate
from xfly_training.engine.run_dir import Listener, RunDir
from xfly_training.grpo.loop import train_grpo
from xfly_training.imitation.bc import train_bc
from xfly_training.imitation.dagger import train_dagger
from xfly_training.job import SITE_STAGES, STAGES, Job
from xfly_training.landmarks.stage import train_landmarks
from xfly_training.overrides import overridden
from xfly_training.presets import TrainingPlan, plan_for, with_settings

TRAINERS: dict[str, Callable[..., None]] = {
    "landmarks": train_landmarks,
    "bc": train_bc,
    "dagger": train_dagger,
    "grpo": train_grpo,
}

_log = logging.getLogger(__name__)


def train(stages: str, job: Job, listener: Listener | None = None) -> Path:
    """Run a stage or `all`, or what is left of it. Returns the last stage's checkpoint."""
    job = job.resolved()
    names = _stages_to_run(stages, job)
    require_apart(job.out, tasks=job.tasks, scene=job.scene, landmarks=job.landmarks, training_set=job.data)
    plan = plan_for(job.preset, job.recipe, on_site=job.kind == "site", tuning=job.tunes)
    plan = with_settings(plan, job.set, job.learns_landmarks)
    start = _first_weights(names[0], job)
    if start:
        _require_suited(job, plan, start)
    with closing(DataSources(job, ranks.join(job.device))) as data:
        require(
            data.simulated or names == ("bc",),
            "--data alone serves only `train bc`; the later stages fly, so give --tasks or mix in embedded",
        )
        for name in names:
            start = _run_stage(name, job, plan, start, data, listener)
    assert start
    return start


def _stages_to_run(asked: str, job: Job) -> tuple[str, ...]:
    """On a site, BC needs maps in which the landmarks show, so those are learned before it."""
    require(
        asked in (*SITE_STAGES, "all"), f"the stage must be {', '.join(SITE_STAGES)} or all, not {asked!r}"
    )
    require(
        asked != "landmarks" or job.learns_landmarks,
        "only the `open` preset learns landmarks, and on a site: give --scene and --landmarks",
    )
    names = STAGES if asked == "all" else (asked,)
    return ("landmarks", *names) if names[0] == "bc" and job.learns_landmarks else names


def _first_weights(name: str, job: Job) -> Path | None:
    if job.init:
        return checkpoint.folder_of(job.init)
    folders = (job.out / stage for stage in SITE_STAGES[: SITE_STAGES.index(name)])
    earlier = [folder for folder in folders if folder.is_dir()]
    if not earlier and job.learns_landmarks:
        return checkpoint.BUNDLED["open"]
    require(
        earlier or name == "bc",
        f"{name} starts from trained weights: give --init, or train bc in {job.out} first",
    )
    return earlier[-1] if earlier else None


def _require_suited(job: Job, plan: TrainingPlan, start: Path) -> None:
    """`lite`'s optimiser and rates would ruin a VLM's network, and a VLM's would barely move `lite`."""
    kind = checkpoint.read_config(start).backbone.kind
    require(
        job.preset == "smoke" or kind == plan.policy.backbone.kind,
        f"the settings of --preset {job.preset} do not suit the network in {start}; "
        f"give --preset {BACKBONES[kind].presets}",
    )


def _run_stage(
    name: str, job: Job, plan: TrainingPlan, start: Path | None, data: DataSources, listener: Listener | None
) -> Path:
    settings = getattr(plan, name)
    # Paths go by name alone: a run may move, and a shared checkpoint should not show its author's disk.
    record = {
        "preset": job.preset,
        "seed": job.seed,
        "sim": job.sim,
        "scene": job.scene and Path(job.scene).name,
        "tasks": job.tasks and job.tasks.name,
        "tasks_checksum": _checksum(job.tasks),
        "landmarks_checksum": _checksum(job.landmarks),
        "data": [folder.resolve().name for folder in job.data] or None,
        "windows": data.window_count() if job.data else None,
        "mix": job.mix or None,
        "start": checkpoint.fingerprint(start) if start else None,
        "policy": [change for change in job.set if change.startswith("policy.")],
        "settings": asdict(settings),
    }
    with RunDir(job.out, name, record, listener) as stage:
        if not stage.checkpoint.exists():
            torch.manual_seed(job.seed)
            policy = _open_policy(name, job, plan, start, data)
            sized_for_a_gpu = job.preset != "smoke" and name in STAGES and not (name == "bc" and job.tunes)
            if policy.device.type == "cpu" and sized_for_a_gpu and stage.writes:
                _log.warning(
                    f"{name} runs on the CPU, but the {job.preset} preset is sized for a GPU: a whole stage "
                    f"can take hours or days. --set {name}.fit.steps=N shortens it; --preset smoke is tiny."
                )
            accelerate(policy)
            stage_seed = len(STAGES) * job.seed + (STAGES.index(name) if name in STAGES else 0)
            TRAINERS[name](policy, settings, data, stage, stage_seed)
            policy.config = _with_lens_ranges(policy, data)
            stage.finish(policy)
        if not any((job.out / later).exists() for later in SITE_STAGES[SITE_STAGES.index(name) + 1 :]):
            stage.publish()
    return stage.checkpoint


def _checksum(file: Path | None) -> str | None:
    return f"{zlib.crc32(file.expanduser().read_bytes()):08x}" if file else None


def _open_policy(name: str, job: Job, plan: TrainingPlan, start: Path | None, data: DataSources) -> Policy:
    if start:
        config = checkpoint.read_config(start)
        if job.kind == "site" and name in STAGES:  # STOP will be calibrated on real maps
            config = replace(config, least_match=0.0, stops_at_rest=False, hover_bias=0.0)
    elif plan.policy.reads == "steps":  # its expert makes its own routes, and it takes any lens
        config = plan.policy
    else:
        config = replace(plan.policy, control_scale=data.control_scale(), camera=data.camera())
    changes = [change for change in job.set if change.startswith("policy.")]
    config = overridden(replace(plan, policy=config), changes).policy
    if start:
        return Policy.load(start, data.device, config)
    camera = config.camera
    return Policy(replace(config, fov_range=(camera.fov,) * 2, pitch_range=(camera.pitch,) * 2), data.device)


def _with_lens_ranges(policy: Policy, data: DataSources) -> PolicyConfig:
    config = policy.config
    earlier = zip(config.fov_range, config.pitch_range, strict=True)
    fovs, pitches = zip(*earlier, *data.lenses(policy), strict=True)
    return replace(config, fov_range=(min(fovs), max(fovs)), pitch_range=(min(pitches), max(pitches)))
