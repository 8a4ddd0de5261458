import numpy as np

import gramian

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, size=(300, 1))
y = np.sinc(X[:, 0]) + 0.15 * rng.standard_t(1.5, size=300)  # noise of infinite variance

for method in ("empirical", "auto"):  # classical, then robust
    model = gramian.KernelRidge(method=method).fit(X, y)  # chooses gamma and alpha
    print(method, np.mean((model.predict(X) - np.sinc(X[:, 0])) ** 2))
model.save("model.safetensors")  # `gramian predict` reads it too
