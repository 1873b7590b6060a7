"""Evolve a feed-forward network that computes XOR."""

import configparser
import random
from pathlib import Path
from typing import Any

import neat

CASES = {(0, 0): 0, (0, 1): 1, (1, 0): 1, (1, 1): 0}


def judge(genomes: list[tuple[int, Any]], config: neat.Config) -> None:
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        genome.fitness = 4 - sum((network.activate(inputs)[0] - wanted) ** 2 for inputs, wanted in CASES.items())


def evolve(params: dict[str, Any], evaluations: int, trial: Any) -> dict[str, float]:
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).with_name("neat.ini"))
    for section in settings.values():
        section.update({name: str(value) for name, value in params.items() if name in section})
    with (path := trial.dir / "neat.ini").open("w") as file:
        settings.write(file)

    random.seed(trial.seed)
    config = neat.Config(
        neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation, str(path)
    )
    winner = neat.Population(config).run(judge, evaluations // params["pop_size"])
    return {"fitness": winner.fitness, "nodes": len(winner.nodes)}
