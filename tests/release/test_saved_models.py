"""The model files and pickles that earlier releases wrote open whole."""

import pickle

import later_models
import messy_models
import numpy as np
import pytest
from pinned import differences, read_lines
from saved_models import FILES, RECORDED, contents_of, open_model, results_of, sample_of
from sklearn.base import clone

pytestmark = [
    pytest.mark.filterwarnings("ignore::gramian.DataWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.fixture(scope="module")
def recorded():
    return read_lines(RECORDED)


@pytest.mark.parametrize("file", FILES)
def test_it_opens_whole_and_refits(recorded, file):
    name = file.split(".")[0]
    model = open_model(file)
    assert list(differences(recorded[file], contents_of(model, name))) == []

    copy = clone(model)
    assert copy.get_params() == model.get_params()
    assert model.get_params().keys() == type(model)().get_params().keys()
    assert repr(copy) == repr(model)

    X, y, probes = sample_of(name)
    refitted = results_of(model.fit(X, y), probes)
    assert all(np.isfinite(values).all() for values in refitted.values())
    assert list(differences(refitted, results_of(copy.fit(X, y), probes))) == []


@pytest.mark.parametrize("file", later_models.FILES)
def test_a_later_model_predicts_as_before_and_once_saved_again(file):
    name = file.split(".")[0]
    expected, model = read_lines(later_models.RECORDED)[name], later_models.open_model(file)
    assert repr(model).startswith(type(later_models.MODELS[name][0]).__name__)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert list(differences(expected, later_models.results_of(each, name))) == []


@pytest.mark.parametrize("file", messy_models.FILES)
def test_a_model_of_a_messy_table_reads_it_as_before(file):
    name = file.split(".")[0]
    expected, model = read_lines(messy_models.RECORDED)[name], messy_models.open_model(file)
    assert list(differences(expected, messy_models.results_of(model, name), f"{name}.")) == []
    with pytest.raises(ValueError, match="per cent sign"):
        (model.transform if name == "pca" else model.predict)(messy_models.sample()[0].assign(share=50))


def test_a_stored_running_fit_goes_on():
    X, targets = later_models.sample()
    model = later_models.open_model("running.pickle").partial_fit(X[:6], targets["y"][:6])
    assert model.report_["n_samples"] == len(X)
    assert model.score(X, targets["y"]) > 0.9


def test_a_stored_pca_knows_that_it_kept_every_component():
    with pytest.warns(UserWarning, match="every component kept"):
        later_models.open_model("pca.safetensors").score_samples(later_models.sample()[0])
