"""The contract that every algorithm keeps, and the environment and rewards that they learn from."""

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from agent.detection.model import margin_of
from benchmarks.environment import DetectionEnvironment
from feature_spec.errors import InputError
from trainer.policies import ALGORITHMS, settings_for, train_runs
from trainer.policies.contract import Run
from trainer.policies.stack import Networks
from trainer.policies.task import Task
from trainer.rewards import NAMED, Reward, parse_reward


def problem(seed, count=400):
    states = np.random.default_rng(seed).standard_normal((count, 6)).astype(np.float32)
    return states, states[:, 0] + states[:, 1] > 0


def task(seed=0, count=400):
    states, labels = problem(seed, count)
    return Task(states, NAMED["R2"].table(labels))


def networks_of(name, runs, settings):
    return [policy.layers for policy in train_runs(name, runs, settings)]


def train(name, *seeds):
    return networks_of(name, [Run(task(), 0.1, seed) for seed in seeds], settings_for(name, {"steps": 4200}))


@pytest.fixture(scope="module", params=ALGORITHMS)
def trained(request):
    return request.param, train(request.param, 1, 2)


def test_it_learns(trained):
    states, labels = problem(99)
    for layers in trained[1]:
        assert ((margin_of(layers, states) > 0) == labels).mean() > 0.85


def test_a_seed_decides_the_result_whatever_shares_its_stack(trained):
    name, (first, second) = trained
    states = problem(99)[0]
    assert margin_of(train(name, 2)[0], states) == pytest.approx(margin_of(second, states), abs=0.02)
    assert not np.allclose(first[0][0], second[0][0])


def test_numpy_gives_the_scores_that_torch_gives(trained):
    states = problem(99)[0]
    outputs = Networks(trained[1])(torch.from_numpy(states).expand(2, -1, -1)).detach().numpy()
    for layers, output in zip(trained[1], outputs, strict=True):
        assert margin_of(layers, states) == pytest.approx(output[:, 1] - output[:, 0], abs=1e-4)


@pytest.mark.parametrize(("reward", "alerts"), [("R1", False), ("8:0.5", True)])
def test_a_dearer_miss_makes_a_policy_alert_on_a_doubtful_state(reward, alerts):
    states, labels = np.ones((100, 2), np.float32), np.arange(100) < 30
    settings = settings_for("ddqn", {"steps": 3000, "loss": "squared", "exploration": 0.5})
    (layers,) = networks_of("ddqn", [Run(Task(states, parse_reward(reward).table(labels)), 0.1, 0)], settings)
    assert (margin_of(layers, states[:1])[0] > 0) == alerts


def values_of(layers, states):
    return Networks([layers])(torch.from_numpy(states)[None]).detach().numpy()[0]


def test_ddqn_overestimates_less_than_dqn_where_rewards_are_only_noise():
    chance = np.random.default_rng(0)
    noise = Task(*(chance.standard_normal((400, width)).astype(np.float32) for width in (6, 2)))
    runs, overrides = [Run(noise, 0.9, seed) for seed in range(4)], {"steps": 3000, "target_every": 100}
    overrides |= {"exploration": 1.0, "loss": "squared"}
    plain, double = (
        [
            values_of(layers, noise.states).max(axis=1).mean()
            for layers in networks_of(name, runs, settings_for(name, overrides))
        ]
        for name in ("dqn", "ddqn")
    )
    assert all(ours < theirs - 0.02 for ours, theirs in zip(double, plain, strict=True))


@pytest.mark.parametrize(("name", "least", "most"), [("dqn", 0, 0.1), ("adversarial", 0.75, 1)])
def test_only_adversarial_training_prefers_a_sturdy_feature_to_a_perfect_but_fragile_one(name, least, most):
    labels = np.arange(400) % 2 == 0
    side = np.where(labels, 1, -1)[:, None]
    is_right = np.random.default_rng(0).random((400, 1)) < 0.85
    states = np.hstack([0.2 * side, np.where(is_right, 2 * side, -2 * side)]).astype(np.float32)
    settings = settings_for(name, {"steps": 3000, "target_every": 500, "perturbation": 0.6})
    runs = [Run(Task(states, NAMED["R1"].table(labels)), 0.1, seed) for seed in range(2)]
    for layers in networks_of(name, runs, settings):
        assert ((margin_of(layers, states) > 0) == labels).mean() > 0.8
        assert least <= ((margin_of(layers, (states - 0.6 * side).astype(np.float32)) > 0) == labels).mean() <= most


def test_the_environment_shows_each_sample_once_in_a_new_order_and_ends_on_zeros():
    environment = DetectionEnvironment(task(count=20))
    check_env(environment, skip_render_check=True)
    episodes = [[environment.reset()[0], *(environment.step(1)[0] for _ in range(20))] for _ in range(2)]
    for episode in episodes:
        assert sorted(state[0] for state in episode[:-1]) == sorted(problem(0, 20)[0][:, 0])
        assert not episode[-1].any()
    assert not np.array_equal(*episodes)


@pytest.mark.parametrize(
    ("text", "table"), [("r1", [[1, -1], [-1, 1]]), ("R2", [[1, -0.5], [-2, 1]]), ("5:0.25", [[1, -0.25], [-5, 1]])]
)
def test_rewards(text, table):
    assert parse_reward(text).table(np.array([0, 1])).tolist() == table


@pytest.mark.parametrize("text", ["R3", "1", "1:2:3", "nan:1", ""])
def test_a_wrong_reward_is_named(text):
    with pytest.raises(InputError, match="the reward"):
        parse_reward(text)


@given(st.floats(0, 9), st.floats(0, 9), st.floats(0, 1))
def test_both_actions_earn_the_same_at_break_even_with_or_without_the_papers_bonus(miss, false_alarm, novelty):
    reward = Reward(miss, false_alarm)
    table = reward.table(np.array([0, 1]), np.full(2, novelty), "paper", 0.5)
    allow, alert = np.array([1 - reward.break_even, reward.break_even]) @ table
    assert allow == pytest.approx(alert, abs=1e-4)
