"""The study of Bishop's sections 3.4 and 3.5, on his ten points. Writes to figures/."""

from pathlib import Path

import numpy as np

import bnscore as bn

figures = Path("figures")
figures.mkdir(exist_ok=True)
curve = bn.load_dataset("curve")
x, t = curve["x"], curve["t"]

# Evidence against degree: the textbook's model, then one whose answer is the same in any units.
as_in_the_book = {"intercept": "shrunk", "alpha": 0.005, "beta": 11.1}
textbook = bn.compare_models(
    {k: bn.fit_regression(x, t, basis=bn.PolynomialBasis(k), **as_in_the_book) for k in range(10)}
)
scaled = bn.compare_models(
    {k: bn.fit_regression(x, t, basis=bn.LegendreBasis(k)) for k in range(10)}
)
print(
    f"Raw powers choose degree {textbook.best}, {textbook.log_bayes_factor(4, 3):.2f} ahead of 3."
)
print(f"Legendre polynomials choose degree {scaled.best}.")
textbook.plot("evidence").savefig(figures / "degree-textbook.png")
scaled.plot("evidence").savefig(figures / "degree-legendre.png")
scaled.plot("fit").savefig(figures / "average.png")

# How the evidence sets α, for nine Gaussian bumps and the true noise.
bumps = bn.fit_regression(x, t, basis=bn.GaussianBasis(9, width=0.1), intercept="shrunk", beta=11.1)
print(f"With nine bumps, ln α = {np.log(bumps.alpha):.2f} and γ = {bumps.gamma:.2f}.")
random = np.random.default_rng(0)
x_test = random.random(1000)
t_test = np.sin(2 * np.pi * x_test) + random.normal(0, 0.3, 1000)
bumps.plot("gamma").savefig(figures / "gamma.png")
bumps.plot("alpha", test=(x_test, t_test)).savefig(figures / "alpha.png")
bumps.plot("weights").savefig(figures / "weights.png")

# Two models that agree on the data and part beyond it: their mixture has two peaks.
ramp = np.linspace(0, 1, 12)
heights = ramp + random.normal(0, 0.08, 12)
rivals = {
    "keeps rising": bn.fit_regression(ramp, heights, basis=lambda v: v),
    "levels off": bn.fit_regression(ramp, heights, basis=lambda v: np.minimum(v, 1)),
}
bn.compare_models(rivals).predict([2.0]).plot().savefig(figures / "mixture.png")
