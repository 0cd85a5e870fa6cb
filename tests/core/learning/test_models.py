"""Each model beside an independent trainer, and the rules that every model keeps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import ensemble, kernel_ridge, linear_model, neighbors, svm, tree
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from foldlight_core.base.errors import InputError
from foldlight_core.data.splits import inner_splits
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models import svm as our_svm
from foldlight_core.learning.models.base import MODELS
from foldlight_core.learning.models.rbf import gamma_values, with_kernels
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.learning.validation.chain import Chained
from foldlight_core.learning.validation.probabilities import probabilities
from foldlight_core.numerics.latent.matrix import Matrix
from tests.support.learning import class_targets, classify, mixtures, quantity_targets, regress

TRAIN, NEW = mixtures(60, points=30), mixtures(30, points=30, seed=1)
X, X_NEW = TRAIN.values, NEW.values
CLASSES, QUANTITIES = class_targets(TRAIN), quantity_targets(TRAIN)
CASES = [(kind, task) for kind, model in MODELS.members.items() for task in model.tasks]


def model(kind, **params):
    return MODELS.members[kind](**params)


def outputs(kind, targets, x=X, new=X_NEW, **params):
    return model(kind, **params).fit(x, targets).predict(new)


def assert_equal(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


def exact_pls(components):
    return PLSRegression(components, scale=False, tol=1e-26, max_iter=100_000)


@pytest.mark.parametrize(
    ("kind", "params", "peer"),
    [
        ("linear", {}, linear_model.LinearRegression()),
        ("ridge", {"alpha": 0.3}, linear_model.Ridge(0.3)),
        ("ridge", {"relative_alpha": 0.01}, linear_model.Ridge(0.01 * X.var(axis=0).sum() * 60)),
        ("pls", {"components": 5}, exact_pls(5)),
        ("knn", {"k": 4}, neighbors.KNeighborsRegressor(4)),
    ],
)
def test_regressors_equal_scikit_learn(kind, params, peer):
    expected = peer.fit(X, QUANTITIES.values).predict(X_NEW)
    assert_equal(outputs(kind, QUANTITIES, **params), expected)


def test_kernel_ridge_equals_scikit_learn_on_centred_targets():
    level = QUANTITIES.values.mean(axis=0)
    peer = kernel_ridge.KernelRidge(0.01, kernel="rbf", gamma=0.2).fit(X, QUANTITIES.values - level)
    found = outputs("kernel_ridge", QUANTITIES, alpha=0.01, gamma=0.2)
    assert_equal(found, peer.predict(X_NEW) + level)


@pytest.mark.parametrize("most_precomputed", [0, 1000])
def test_svr_equals_libsvm(monkeypatch, most_precomputed):
    monkeypatch.setattr(our_svm, "_MOST_PRECOMPUTED", most_precomputed)
    peer = svm.SVR(C=2, epsilon=0.02).fit(X, QUANTITIES.values[:, 1])
    assert_equal(outputs("svr", QUANTITIES, c=2, epsilon=0.02)[:, 1], peer.predict(X_NEW))


@pytest.mark.parametrize("unit", [1e-5, 1e4])
def test_svr_defaults_suit_a_target_in_any_unit(unit):
    found = outputs("svr", replace(QUANTITIES, values=QUANTITIES.values * unit))
    np.testing.assert_allclose(found / unit, outputs("svr", QUANTITIES), atol=0.01)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_svc_equals_libsvm(n_classes, kernel):
    classes = np.arange(len(X)) % n_classes
    targets = Targets(np.eye(n_classes)[classes], CLASSES.groups, classes)
    x, new = X - X.mean(axis=0), X_NEW - X.mean(axis=0)
    peer = svm.SVC(C=3, kernel=kernel, decision_function_shape="ovo").fit(x, classes)
    predictor = model("svc", c=3, kernel=kernel).fit(x, targets)
    margins = peer.decision_function(new)
    assert_equal(predictor.margins.predict(new), -margins[:, None] if n_classes == 2 else margins)
    assert_equal(predictor.predict(new).argmax(axis=1), peer.predict(new))


def test_a_machine_can_train_on_a_few_replicates_of_each_sample():
    spectra = mixtures(9, replicates=10)
    targets = replace(quantity_targets(spectra), groups=np.arange(90) // 30)
    points = model("svr", replicates=2, epsilon=0).fit(spectra.values, targets).points
    samples = cdist(points, spectra.values).argmin(axis=1) // 10
    assert np.bincount(samples).tolist() == [2] * 9


@pytest.mark.parametrize(
    ("kind", "params", "peer"),
    [
        ("knn", {"k": 3}, neighbors.KNeighborsClassifier(3)),
        (
            "tree",
            {"min_leaf": 15},
            tree.DecisionTreeClassifier(min_samples_leaf=15, random_state=0),
        ),
    ],
)
def test_class_shares_equal_scikit_learn(kind, params, peer):
    expected = peer.fit(X, CLASSES.classes).predict_proba(X_NEW)
    assert_equal(outputs(kind, CLASSES, **params), expected)


def test_a_forest_differs_from_scikit_learns_no_more_than_two_of_those_differ():
    first, second = (
        ensemble.RandomForestClassifier(300, random_state=seed)
        .fit(X, CLASSES.classes)
        .predict_proba(X_NEW)
        for seed in (0, 1)
    )
    found = outputs("random_forest", CLASSES, trees=300)
    assert np.abs(found - first).mean() < 1.3 * np.abs(second - first).mean()


def test_adaboost_equals_scikit_learn():
    peer = ensemble.AdaBoostClassifier(n_estimators=15, random_state=0).fit(X, CLASSES.classes)
    assert_equal(
        (3 * outputs("adaboost", CLASSES, trees=15) - 1) / 2, peer.decision_function(X_NEW)
    )


def test_trees_split_values_as_small_as_a_derivative():
    tiny = outputs("tree", CLASSES, X / 2**40, X_NEW / 2**40)
    assert_equal(tiny, outputs("tree", CLASSES))


@pytest.mark.parametrize("priors", ["observed", "equal"])
def test_lda_equals_scikit_learn(priors):
    rows = np.flatnonzero((CLASSES.classes > 0) | (np.arange(len(X)) < 30))
    peer = LinearDiscriminantAnalysis(priors=[1 / 3] * 3 if priors == "equal" else None)
    expected = peer.fit(X[rows], CLASSES.classes[rows]).predict_proba(X_NEW)
    found = outputs("lda", CLASSES.take(rows), X[rows], priors=priors)
    assert_equal(probabilities(found, 1), expected)


def test_lda_on_more_points_than_spectra_is_the_textbook_shrunken_rule():
    x, new = mixtures(60, points=200).values, mixtures(9, points=200, seed=1).values
    means = np.array([x[CLASSES.classes == each].mean(axis=0) for each in range(3)])
    within = np.cov((x - means[CLASSES.classes]).T, ddof=0)
    inverse = np.linalg.inv(0.7 * within + 0.3 * np.diag(within.diagonal()))
    expected = -(cdist(new, means, "mahalanobis", VI=inverse) ** 2) / 2
    found = outputs("lda", CLASSES, x, new, shrinkage=0.3)
    assert_equal(probabilities(found, 0.1), probabilities(expected, 0.1))


def test_kernel_lda_is_lda_on_a_kernel_ridge_fit_and_parts_rings():
    rng = np.random.default_rng(0)
    classes, angles = np.arange(120) % 3, rng.uniform(0, 7, 120)
    x = np.c_[np.cos(angles), np.sin(angles)] * (1 + classes + rng.normal(0, 0.1, 120))[:, None]
    targets = Targets(np.eye(3)[classes], np.arange(120), classes).take(np.arange(90))
    found = outputs("kernel_lda", targets, x[:90], x[90:], alpha=0.1, gamma=0.5)
    ridge = kernel_ridge.KernelRidge(0.1, kernel="rbf", gamma=0.5)
    ridge.fit(x[:90], targets.values[:, :2] - 1 / 3)
    rule = LinearDiscriminantAnalysis().fit(ridge.predict(x[:90]), classes[:90])
    assert_equal(probabilities(found, 1), rule.predict_proba(ridge.predict(x[90:])))
    assert (found.argmax(axis=1) == classes[90:]).mean() > 0.9


@pytest.mark.parametrize("rule", ["max", "centroid", "mahalanobis"])
def test_pls_da_rules_follow_their_definitions(rule):
    peer = exact_pls(4).fit(X, CLASSES.values)
    known, new = peer.transform(X), peer.transform(X_NEW)
    centres = [known[CLASSES.classes == each].mean(axis=0) for each in range(3)]
    expected = {
        "max": peer.predict(X_NEW),
        "centroid": -cdist(new, centres, "sqeuclidean") / 2 / known[:, 0].var(),
        "mahalanobis": -(cdist(new, centres, "seuclidean", V=known.var(axis=0)) ** 2) / 2,
    }[rule]
    found = outputs("pls_da", CLASSES, components=4, rule=rule)
    assert_equal(probabilities(found, 1), probabilities(expected, 1))


@pytest.mark.parametrize(
    ("kind", "truth"),
    [
        ("exponential", lambda x: 5 - 3 * np.exp(-1.2 * x)),
        ("exponential", lambda x: 1e3 + 2 * np.exp(1.5 * x)),
        ("logistic", lambda x: 0.2 + 4 / (1 + np.exp(3 * (x - 2.8)))),
        ("power_law", lambda x: 0.4 + 2 * x**1.7),
        ("power_law", lambda x: 3 * x**-0.5),
    ],
)
def test_curves_recover_their_own_shape(kind, truth):
    x, new = np.linspace(0.3, 4, 15)[:, None], np.array([[0.5], [2.2], [3.9]])
    found = outputs(kind, Targets(truth(x), np.arange(15)), x / 1000, new / 1000)
    np.testing.assert_allclose(found, truth(new), rtol=1e-6)


def test_curves_refuse_what_they_cannot_fit():
    with pytest.raises(InputError, match="at most 20 inputs"):
        outputs("logistic", QUANTITIES)
    with pytest.raises(InputError, match="positive inputs"):
        outputs("power_law", QUANTITIES, -X[:, 3:4])


def test_a_chain_learns_from_out_of_fold_predictions():
    y, unseen = QUANTITIES.values, np.empty(len(X))
    for train, test, _ in inner_splits(QUANTITIES.groups, QUANTITIES.strata):
        unseen[test] = linear_model.Ridge(0.5).fit(X[train], y[train, 1]).predict(X[test])
    scale = np.sqrt(X.var(axis=0).mean()) / y[:, 1].std()
    second = linear_model.Ridge(0.5).fit(X, y[:, 1]).predict(X_NEW)
    link = linear_model.Ridge(0.5).fit(np.c_[X, unseen * scale], y[:, 0])
    chain = Chained(link=model("ridge", alpha=0.5), order=(1, 0)).fit(X, QUANTITIES)
    assert_equal(chain.predict(X_NEW), np.c_[link.predict(np.c_[X_NEW, second * scale]), second])


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_what_is_validated_is_what_is_served(kind, task):
    member = model(kind, **MODELS.members[kind].example)
    x = np.abs(X[:, 3:27:3]) + 0.1
    x[:, 2] = 0.3
    x.flags.writeable = False
    targets = CLASSES if task == "classes" else QUANTITIES
    split = inner_splits(targets.groups, targets.strata)[0]
    (validated,) = type(member).held_out([member], Matrix(x, shared=True), targets, [split])
    served = member.fit(x[split.train], targets.take(split.train)).predict(x[split.test])
    np.testing.assert_allclose(validated[0], served, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_every_model_learns_and_survives_storage(kind, task):
    spectra = mixtures(45, contrast=2)
    params = {"model": {"kind": kind, **MODELS.members[kind].example}, "validation": {"folds": 3}}
    if task == "classes":
        result = classify(spectra, [{"step": "pca", "components": 4}], **params)
        assert result.summary["accuracy"] > 0.8
    else:
        result = regress(spectra, [{"step": "anova_f", "k": 2}], **params)
        assert result.summary["r2"]["first"] > 0.8
    for content in (result.model.to_file(), result.model.to_json()):
        loaded = Artifact.load(content)
        assert loaded.probe_answers
        assert loaded.model.predict(spectra) == result.model.model.predict(spectra)


def test_each_item_gets_the_kernel_of_its_own_gamma():
    x = np.random.default_rng(0).normal(size=(150, 4))  # more rows than two blocks
    gammas, squares = [3.0, 1e-9, 0.01, 2000.0, 0.3, 0.01, 900.0], cdist(x, x, "sqeuclidean")
    kernels = with_kernels(x, gammas, gammas, lambda _, kernel: kernel.copy())
    for gamma, kernel in zip(gammas, kernels, strict=True):
        np.testing.assert_allclose(kernel, np.exp(-gamma * squares), atol=1e-12)


@pytest.mark.parametrize(
    "kind",
    ["knn", "lda", "svc", "kernel_lda", "random_forest", "adaboost", "svr", "kernel_ridge", "gp"],
)
@pytest.mark.parametrize("flaw", ["none", "spike", "offset", "constant"])
def test_work_shared_between_fits_changes_no_answer(kind, flaw):
    x, own = X + 1e4 * (flaw == "offset"), model(kind, **MODELS.members[kind].example)
    if flaw == "constant":
        x[1:, 4] = 0.3
    if flaw == "spike" and kind == "lda":
        x[0, 4] = 1e7
    targets = CLASSES if "classes" in own.tasks else QUANTITIES
    matrix, splits = Matrix(x, shared=True), inner_splits(targets.groups, targets.strata)
    found = own.held_out([own], matrix, targets, splits)
    for (train, test, _), (each,) in zip(splits, found, strict=True):
        expected = own.fit(x[train], targets.take(train)).predict(x[test])
        np.testing.assert_allclose(each, expected, rtol=1e-6, atol=1e-6)
    predictor, apparent = own.served(matrix, targets)
    for each in (apparent, predictor.predict(x)):
        np.testing.assert_allclose(each, own.fit(x, targets).predict(x), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("kind", ["linear", "ridge"])
def test_folds_of_wide_spectra_equal_fresh_fits(kind):
    x, own = mixtures(60, points=200).values + 5, model(kind)
    splits = inner_splits(QUANTITIES.groups, QUANTITIES.strata)
    found = own.held_out([own], Matrix(x, shared=True), QUANTITIES, splits)
    for (train, test, _), (each,) in zip(splits, found, strict=True):
        assert_equal(each, own.fit(x[train], QUANTITIES.take(train)).predict(x[test]))


def test_gamma_by_name_follows_its_definition():
    expected = [1 / (X.shape[1] * X.var()), 1 / cdist(X, X, "sqeuclidean").mean(), 0.3]
    assert_equal(gamma_values(["scale", "spread", 0.3], X), expected)
    assert gamma_values(["scale", "spread"], np.ones((3, 2))) == [1, 1]
