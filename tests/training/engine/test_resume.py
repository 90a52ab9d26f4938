"""Neither kills nor the number of ranks change what is learned."""

import pytest
import torch

from xfly_policy.checkpoint import read_config, read_weights

STAGES = [("ours", "bc", None)] + [
    (recipe, stage, before)
    for recipe in ("ours", "paper")
    for stage, before in [("dagger", "bc"), ("grpo", "dagger")]
]


def weights(folder):
    return torch.cat([weight.ravel() for _, weight in sorted(read_weights(folder).items())])


def records(folder):
    return [record | {"seconds": 0, "start": 0} for record in read_config(folder).training]


@pytest.mark.parametrize(("recipe", "stage", "before"), STAGES)
def test_a_killed_run_resumes_to_the_same_weights(runs, recipe, stage, before):
    assert runs.killed.with_suffix(".log").read_text().count(f"killed {recipe}") >= 3
    plain, killed = runs.plain / recipe / stage, runs.killed / recipe / stage
    assert torch.equal(weights(killed), weights(plain))
    assert records(killed) == records(plain)
    assert before is None or not torch.equal(weights(plain), weights(plain.with_name(before)))


@pytest.mark.parametrize(("recipe", "stage", "before"), STAGES)
def test_two_ranks_learn_what_one_does(runs, recipe, stage, before):
    one, two = weights(runs.plain / recipe / stage), weights(runs.ranks / recipe / stage)
    if before is None:
        assert torch.equal(one, two)  # two shards add up alike in either order
    else:
        assert (two - one).norm() < 0.01 * (one - weights(runs.plain / recipe / before)).norm()


def test_a_finished_run_is_its_last_checkpoint_and_keeps_no_scraps(runs):
    out = runs.killed / "ours"
    assert torch.equal(weights(out), weights(out / "grpo"))
    assert [record["stage"] for record in records(out)] == ["bc", "dagger", "grpo"]
    assert not [*out.glob("work/*/*.safetensors"), *out.rglob(".*")]
    assert all(any(out.glob(f"work/{stage}/events.*")) for stage in ("bc", "dagger", "grpo"))
