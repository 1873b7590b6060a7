import time


def f(rate, layers, act):
    if act == "tanh" and layers == [8]:
        raise ValueError("too small")
    if rate > 0.6:
        time.sleep(60)
    for step in range(1, 9):
        yield {"accuracy": 1 - abs(rate - 0.05) - 1 / step - 0.01 * (step == 8), "size": sum(layers)}
