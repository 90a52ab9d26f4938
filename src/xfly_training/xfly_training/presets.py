"""Each preset's policy, and how each recipe trains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xfly_core.errors import require
from xfly_policy.config import POLICIES, PolicyConfig
from xfly_training.data.augmentation import Augmentation
from xfly_training.grpo.settings import Grpo, Mix, Reward, Selection
from xfly_training.imitation.bc import Bc
from xfly_training.imitation.dagger import Dagger
from xfly_training.imitation.losses import LossWeights
from xfly_training.imitation.trainer import Fit
from xfly_training.landmarks.stage import Landmarks
from xfly_training.overrides import names_in, overridden

SUPERVISED_ONLY = ("batch", "run", "history_dropout", "text_noise", "every_flow_step", "weights")  # of `Fit`
RECOVERY_ONLY = ("rounds", "epochs", "validation_windows")  # of `Dagger`


@dataclass(frozen=True)
class TrainingPlan:
    policy: PolicyConfig
    bc: Bc
    dagger: Dagger
    grpo: Grpo
    landmarks: Landmarks = Landmarks()  # noqa: RUF009 (frozen)


OUR_WEIGHTS = LossWeights(stop=0.3, endpoint=0, smoothness=0, speed=0, yaw=0, action=0, hints=0.2)
LITE_FIT = Fit(
    batch=2048,
    run=8,
    round_steps=200,
    rate=2e-3,
    muon=True,
    warm_up=100,
    decay=0.5,
    weight_decay=0.03,
    history_dropout=0.05,
    text_noise=0.8,
    every_flow_step=True,
    weights=OUR_WEIGHTS,
)
OPEN_FIT = replace(
    LITE_FIT,
    batch=512,
    run=1,
    round_steps=100,
    rate=1.5e-3,
    history_dropout=0,
    text_noise=0,
    weights=replace(OUR_WEIGHTS, hints=0),
)
OPEN_PLAN = TrainingPlan(
    POLICIES["open"],
    Bc(epochs=1, windows=409_600, routes=4096, tuning_rate=3e-4, fit=OPEN_FIT),
    Dagger("search", routes=2048, fit=replace(OPEN_FIT, steps=5600, rate=1e-3, decay=0.7)),
    Grpo(
        tasks=128,
        calibration_routes=4096,
        undo_if_worse=True,
        fit=replace(Grpo().fit, steps=50, rate=4e-6),
        reward=Reward(unstopped=0, false_stop=10, collision=20),
        mix=Mix(pool=16384, easiest=1, widened=1),
        selection=Selection(routes=0),
    ),
)
# Each of a site's frames goes through the backbone, so there are far fewer, and the start is `open`.
SITE_PLAN = TrainingPlan(
    OPEN_PLAN.policy,
    replace(OPEN_PLAN.bc, windows=102_400, routes=1024),
    Dagger("search", routes=512, fit=replace(OPEN_FIT, steps=1000, rate=3e-4, decay=0.7)),
    replace(
        OPEN_PLAN.grpo,
        tasks=32,
        calibration_routes=512,
        fit=replace(OPEN_PLAN.grpo.fit, steps=15),
        mix=replace(OPEN_PLAN.grpo.mix, pool=2048),
    ),
)
# For `lite` weights that can fly already, on recorded flights, of which there are few.
TUNING_BC = Bc(
    epochs=3,
    tuning_rate=1e-3,
    fewest_steps=50,
    augmentation=Augmentation(turn=25, stop_within=0.5, starts=0.15, sensor_noise=True),
    fit=replace(LITE_FIT, batch=512, run=2, round_steps=20, warm_up=10, text_noise=0.3),
)


def plan_for(preset: str, recipe: str, on_site: bool = False, tuning: bool = False) -> TrainingPlan:
    """`tuning` is `Job.tunes`."""
    if preset == "open":
        require(recipe == "ours", "--preset open has no --recipe paper: the paper's labels never look round")
        return SITE_PLAN if on_site else OPEN_PLAN
    if preset == "smoke":
        return _shrunk(plan_for("lite", recipe))
    if preset == "lite":
        bc = Bc(epochs=1, windows=1_638_400, routes=4096, tuning_rate=2e-4, fit=LITE_FIT)
        bc = TUNING_BC if tuning else bc
        ours = replace(LITE_FIT, steps=1_600, round_steps=160, rate=1.5e-3)
        papers = replace(LITE_FIT, rate=4e-3, warm_up=50, decay=1.0)
        papers_grpo = Grpo(fit=replace(Grpo().fit, rate=1e-5))
        # Pursuit leaves little to gain, and too few failures for 384 routes to choose by.
        our_grpo = Grpo(
            fit=replace(papers_grpo.fit, steps=100), mix=Mix(pool=8192), selection=Selection(routes=0)
        )
    else:
        bc, papers = Bc(), Dagger().fit
        ours = replace(papers, steps=10_000, every_flow_step=True, weights=OUR_WEIGHTS)
        papers_grpo = our_grpo = Grpo()
    if recipe == "paper":
        return TrainingPlan(POLICIES[preset], bc, Dagger(fit=papers), papers_grpo)
    dagger = Dagger("pursuit", routes=4 * ours.batch, fit=ours)
    grpo = replace(our_grpo, calibration_routes=4096, undo_if_worse=True)
    return TrainingPlan(POLICIES[preset], bc, dagger, grpo)


def _shrunk(plan: TrainingPlan) -> TrainingPlan:
    """Every part of a plan, at a size that shows only that it runs."""
    return overridden(
        plan,
        [
            *("policy.network.width=64", "policy.network.blocks=1", "policy.network.text_blocks=1"),
            *("policy.network.controller_width=32", "policy.backbone.image_size=64"),
            *("bc.routes=8", "bc.fit.batch=16", "bc.fit.steps=20", "bc.fit.round_steps=5"),
            *("dagger.routes=8", "dagger.fit.batch=16", "dagger.fit.steps=6", "dagger.fit.round_steps=3"),
            *("dagger.rounds=2", "dagger.epochs=2", "dagger.validation_windows=8"),
            *("grpo.tasks=2", "grpo.mix.pool=32"),
            *("grpo.fit.steps=4", "grpo.fit.round_steps=2"),
            f"grpo.selection.routes={min(plan.grpo.selection.routes, 4)}",
            "grpo.undo_if_worse=false",  # a few routes would decide it by chance
            f"grpo.calibration_routes={min(plan.grpo.calibration_routes, 8)}",
            *("bc.fit.shard=8", "dagger.fit.shard=8", "dagger.shard=4", "grpo.fit.shard=8"),
        ],
    )


def with_settings(
    plan: TrainingPlan, assignments: Sequence[str], learns_landmarks: bool = False
) -> TrainingPlan:
    """The plan as `--set` changes it. A setting that would have no effect is refused."""
    plan = overridden(plan, assignments)
    names = names_in(assignments)
    unread = [f"grpo.fit.{name}" for name in SUPERVISED_ONLY]
    if plan.dagger.labels != "recovery":
        unread += [f"dagger.{name}" for name in RECOVERY_ONLY]
    if not learns_landmarks:
        unread.append("landmarks.")
    for name in names:
        require(
            not name.startswith(tuple(unread)),
            f"--set {name} would have no effect: this stage does not read it",
        )
    if "bc.fit.rate" in names and "bc.tuning_rate" not in names:
        plan = replace(plan, bc=replace(plan.bc, tuning_rate=plan.bc.fit.rate))
    return plan
