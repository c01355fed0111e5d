"""Segment a table from the command line, and label new rows. Writes to out/."""

import csv
import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_wine


def centroidal(arguments):
    print(f"$ centroidal {arguments}", flush=True)
    subprocess.run([sys.executable, "-m", "centroidal", *arguments.split()], check=True)


wine = load_wine()  # Forina and others, through the UCI repository
Path("out").mkdir(exist_ok=True)
with open("out/wine.csv", "w", newline="") as file:
    csv.writer(file).writerows([wine.feature_names, *wine.data.tolist()])

centroidal("fit out/wine.csv -o out/segments.csv --model out/wine.model --report out/wine.html")
centroidal("predict out/wine.model out/wine.csv -o out/labeled.parquet")
