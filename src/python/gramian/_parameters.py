"""The help text of each parameter, written once for all the estimators that take it."""

import inspect
import textwrap
from typing import TypeVar

Documented = TypeVar("Documented", bound=type)

_HELP = {
    "kernel": "rbf (linear for a covariance), linear, poly, laplacian, matern, cosine, sobolev, precomputed, "
    'a sum of products such as "rbf + 0.5 * linear", or a function from two blocks of rows to their matrix.',
    "gamma": "The kernel's inverse width, for scaled columns. By default it is chosen from the data.",
    "degree": "Of the poly kernel; 3 by default.",
    "coef0": "Of the poly kernel; 1 by default.",
    "nu": "The smoothness of the matern kernel: 0.5, 1.5 (the default) or 2.5.",
    "scale": 'What columns are divided by: "robust" (the default for rbf, laplacian and matern), "none" '
    '(the default for the others) or "standard".',
    "projection": "auto (the default), exact, nystrom, fourier or basis.",
    "rank": "The dimension of the projection. By default, the least that meets `tol`.",
    "tol": "The mean share of a row's energy that the projection may lose; 1e-3 by default.",
    "landmarks": "Nyström landmarks: a matrix of points, or a list of row numbers counted from 0.",
    "sampler": "How landmarks are drawn: pivoted (the default) or uniform.",
    "basis": 'For projection="basis": fourier (the default) or legendre.',
    "grid": 'For projection="basis": where in [0, 1] the curves were sampled. Evenly by default.',
    "contamination": "The share of rows that may be arbitrary, up to 0.25. By default none are.",
    "memory": 'Working memory, in bytes or as text such as "500MB". By default, half of what there is.',
    "n_jobs": "Threads. By default, all that are allowed. The result does not depend on it.",
    "random_state": "The seed; 0 by default, so that fits repeat. Or a NumPy generator to draw it from.",
    "verbose": "Show a fit's progress, and then its report, on standard error.",
    "method": "auto (the default), empirical, catoni, spherical (PCA only) or reweighted (regression only).",
    "epsilon": "Each robust energy holds with confidence 1 - 2 epsilon; 0.1 by default.",
    "updates": "How often catoni polarizes again in the basis of its last estimate; 4 by default.",
    "center": "Whether to subtract a centre, which is as robust as the method. True by default.",
    "shrinkage": "The weight, 0 to 1, of a multiple of the identity. By default 0, or chosen under auto.",
    "n_components": "How many leading directions to keep. In regression it is for the cutoff filter.",
    "filter": "tikhonov (the default in regression), cutoff (the default in PCA), iterated-tikhonov, "
    "landweber, nu-method, cg (regression only), or a function of (eigenvalues, regularization).",
    "order": "Of iterated-tikhonov (2 by default) or of the nu-method (1 by default).",
    "step_size": "Of landweber or the nu-method. By default, 1 over the largest eigenvalue.",
    "regularization": 'λ: a number, a list to choose from, or "lepski". By default, chosen from the data.',
    "steps": "The number of steps of landweber, the nu-method or cg, in place of `regularization`.",
    "solver_tol": "How closely an iterative route must reach the exact answer; 1e-10 by default.",
    "alpha": "scikit-learn's penalty, n λ, in place of `regularization`. By default, chosen from the data.",
    "fit_intercept": "Whether to fit an intercept, which is not penalised. True by default.",
    "folds": "For choosing λ. By default leave-one-out for tikhonov, and 5 for other filters.",
    "fold_order": "random (the default), or consecutive for time series.",
    "n_blocks": "Fit this many random blocks of rows and average them; 1 by default.",
}


def document_parameters(cls: Documented) -> Documented:
    """Append a Parameters section to the docstring of an estimator."""
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        lines.append(f"{name} : {parameter.annotation}")
        lines += textwrap.wrap(_HELP[name], 100, initial_indent="    ", subsequent_indent="    ")
    cls.__doc__ = "\n".join(lines)
    return cls
