"""Records a release's outputs, model files or pickles. Run it with a build of that release:

    GRAMIAN_CLI=RELEASE/build/bin/gramian PYTHONPATH=RELEASE/build/python python tests/release/record.py PART

The parts are `models`, from 1.0.0; `later-models` and `outputs`, from 1.1.0; and `messy-models`, from 2.0.0.
"""

import json
import pickle
import sys
import warnings

import later_models
import messy_models
import numpy as np
import pinned
import routes
import saved_models
from sklearn.base import clone

import gramian


def rounded(value):
    """Plain Python values, with ten significant digits."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        value = float(f"{value:.10g}")
        return int(value) if value.is_integer() and abs(value) < 1e10 else value
    return value


def write_lines(path, objects):
    lines = [{"id": name} | rounded(entries) for name, entries in objects.items()]
    path.write_text(
        "".join(json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n" for line in lines)
    )


def record_outputs():
    write_lines(pinned.PINNED, {route.id: routes.outputs_of(route) for route in routes.ROUTES})


def record_fitted(models):
    folder, results = models.FOLDER, {}
    folder.mkdir(exist_ok=True)
    for name in models.MODELS:
        model = models.fitted(name)
        model.save(folder / f"{name}.safetensors")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        results[name] = models.results_of(model, name)
    write_lines(models.RECORDED, results)


def record_models():
    folder = saved_models.FOLDER
    folder.mkdir(exist_ok=True)
    models = dict(saved_models.UNFITTED)
    for name, (estimator, _) in saved_models.FITTED.items():
        with warnings.catch_warnings(action="ignore"):
            models[name] = clone(estimator).fit(*saved_models.sample_of(name)[:2])
        models[name].save(folder / f"{name}.safetensors")
    for name, model in models.items():
        content = pickle.dumps(model, protocol=4)
        assert b"pandas" not in content, name
        (folder / f"{name}.pickle").write_bytes(content)
    for name, words in saved_models.FROM_COMMAND.items():
        X, y, _ = saved_models.sample_of(name)
        table = X.join(y).to_csv(index=False)
        routes.run_command(*words.split(), "-", "--model", folder / f"{name}.safetensors", input=table)
    contents = {
        file: saved_models.contents_of(saved_models.open_model(file), file.split(".")[0])
        for file in saved_models.FILES
    }
    write_lines(saved_models.RECORDED, contents)


if __name__ == "__main__":
    release, record = {
        "models": ("1.0.0", record_models),
        "later-models": ("1.1.0", lambda: record_fitted(later_models)),
        "messy-models": ("2.0.0", lambda: record_fitted(messy_models)),
        "outputs": ("1.1.0", record_outputs),
    }[sys.argv[1]]
    if gramian.__version__ != release:
        sys.exit(f"the package and the command must be those of release {release}")
    record()
