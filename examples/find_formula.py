"""From twelve noisy measurements to a formula with its errors, a figure and a line of LaTeX."""

import numpy as np
import pandas as pd

import plgp

# Simulated rates of a reaction, each good to about 4%.
rng = np.random.default_rng(0)
table = pd.DataFrame({"T": np.linspace(300, 410, 12)})
true_rate = 2e9 * np.exp(-7800 / table["T"]).rename("k")
rate = true_rate * rng.normal(1, 0.04, len(table))

model = plgp.PLGPRegressor(units={"T": "K"}, target_unit="1/s")
model.fit(table, rate, sigma=0.04 * rate)

print(model)
print(model.constants_)
print(model.export("latex"))

axes = plgp.plot.formula(model, table, rate)
axes.figure.savefig("rate.png")
