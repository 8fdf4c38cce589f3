"""Writes the files that the manual's samples in three languages read."""

from pathlib import Path

import numpy as np

draw = np.random.default_rng(0)
y = draw.integers(3, size=300)
x = (draw.normal(size=(300, 4)) + 2 * y[:, None]).astype(np.float32)
np.save("x.npy", x)
np.save("y.npy", y)
rows = (f"{a:.2f},{b:.2f},{'ab'[int(c > 2)]},kind{kind}\n" for (a, b, c, _), kind in zip(x, y, strict=True))
Path("iris.csv").write_text("length,width,site,species\n" + "".join(rows))
