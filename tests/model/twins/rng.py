"""The engine's random draws, on Python's integers."""

import math


class Chance:
    def __init__(self, state):
        self.state = int(state)

    def uniform(self):
        self.state = bits = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return ((bits ^ bits >> 31) >> 11) / 2**53

    def poisson(self, mean):
        draw, count = self.uniform(), 0
        while (draw := draw - math.exp(-mean) * mean**count / math.factorial(count)) >= 0:
            count += 1
        return count

    def subset(self, names, share):
        size, chosen = max(1, math.floor(share * len(names) + 0.5)), set()
        for passed, name in enumerate(names):
            if self.uniform() * (len(names) - passed) < size - len(chosen):
                chosen.add(name)
        return chosen
