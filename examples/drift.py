"""Track two sources as they drift, across a restart. Writes out/drift.model."""

import random
from pathlib import Path

from centroidal import OnlineKMeans, load


def readings(start, stop):
    for minute in range(start, stop):
        base = random.choice([20, 60]) + minute / 1000
        yield {"temperature": random.gauss(base, 1), "humidity": random.gauss(100 - base, 1)}


random.seed(0)
Path("out").mkdir(exist_ok=True)
model = OnlineKMeans(2, halflife=0.02, seed=0)
for start in 0, 5000:
    for reading in readings(start, start + 5000):
        model.learn_one(reading)
    print("temperatures:", sorted(round(center["temperature"]) for center in model.centers.values()))
    model.save("out/drift.model")
    model = load("out/drift.model")  # as a new process would
