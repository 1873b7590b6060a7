"""Train PPO on CartPole, where the most that an episode can earn is 500."""

from collections.abc import Iterator
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import safe_mean

STEPS_A_ROUND = 2048


def train(n_envs: int, rounds: int, trial: Any, **settings: Any) -> Iterator[float]:
    environments = make_vec_env("CartPole-v1", n_envs, seed=trial.seed)
    try:
        agent = PPO(
            "MlpPolicy",
            environments,
            batch_size=128,
            stats_window_size=20,
            seed=trial.seed,
            device="cpu",
            **settings,
        )
        for _ in range(rounds):
            agent.learn(STEPS_A_ROUND, reset_num_timesteps=False)
            yield safe_mean([episode["r"] for episode in agent.ep_info_buffer or ()])
    finally:
        environments.close()
