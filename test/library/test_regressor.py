"""IWGPR on plain arrays, against scikit-learn's Gaussian process and known answers."""

import numpy as np
import pandas as pd
import pytest

from driver_tl_ros import IWGPR

X, Y = np.linspace(0, 1, 20)[:, None], np.linspace(0, 1, 20) ** 2


def shifted(seed, sources=150):
    random = np.random.default_rng(seed)
    x, target = random.normal(1, 0.5, (sources, 1)), random.normal(2, 0.25, (200, 1))
    return x, np.sinc(x[:, 0]) + random.normal(0, 0.1, sources), target


@pytest.mark.parametrize("flattening", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("labelled", [False, True])
def test_it_is_the_gaussian_process_whose_noise_is_divided_by_the_weights(flattening, labelled):
    sklearn = pytest.importorskip("sklearn.gaussian_process")
    random = np.random.default_rng(0)
    x, target, test = (random.normal(centre, (1, 30), (50, 2)) for centre in (0, 0.7, 0.5))
    y, y_target = (5 * np.sin(each[:, 0]) + each[:, 1] / 9 for each in (x, target))
    ours = IWGPR([1.5], [flattening], [0.2]).fit(x, y, target, y_target if labelled else None)
    weights = np.maximum(ours.weights_, 1e-300) ** flattening
    assert ours.weights_.std() > 0.1
    if labelled:
        x, y, weights = np.vstack([x, target]), np.r_[y, y_target], np.r_[weights, np.ones(50)]
    kernel = sklearn.kernels.RBF(1.5 * x.std(axis=0))
    theirs = sklearn.GaussianProcessRegressor(
        kernel, alpha=0.2**2 / weights, optimizer=None, normalize_y=True
    )
    mean, std = theirs.fit(x, y).predict(test, return_std=True)
    expected = mean, np.hypot(std, 0.2 * y.std())
    assert np.allclose(ours.predict(test, return_std=True), expected, atol=1e-3)


def test_the_weights_follow_the_true_density_ratio_and_cut_the_targets_error():
    errors = []
    for seed in range(6):
        x, y, target = shifted(seed)
        # A kernel too wide for the function must choose where to fit.
        plain, weighted = (IWGPR([8.0], [0, 1], [0.3]).fit(x, y, each) for each in (None, target))
        assert x[weighted.weights_.argmax(), 0] > 1.6 and weighted.weights_[x[:, 0] < 1].max() < 1
        truth = np.sinc(target[:, 0])
        errors.append([np.mean((each.predict(target) - truth) ** 2) for each in (plain, weighted)])
    plain, weighted = np.mean(errors, axis=0)
    assert weighted < 0.5 * plain


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_and_further_outputs_change_nothing(scale):
    x, y, target = shifted(0, 60)
    expected = IWGPR().fit(x, y, target).predict(target, return_std=True)
    model = IWGPR().fit(x * scale, np.c_[y * scale, x], target * scale)
    both = np.array(model.predict(target * scale, return_std=True))
    assert both.shape == (2, 200, 2) and np.allclose(both[:, :, 0] / scale, expected, atol=1e-4)


def test_equal_rows_a_constant_column_and_a_far_target_give_finite_answers():
    x = np.c_[np.ones(50), np.arange(50) // 25]
    with pytest.warns(UserWarning, match="X_target lies outside X"):
        model = IWGPR().fit(x.tolist(), np.arange(50) % 2, X_target=x + 1e3)
    mean, std = model.predict(x, return_std=True)
    assert not model.overlap_ and mean == pytest.approx(0.5, abs=0.05) and (std > 0.4).all()


def test_groups_keep_copies_of_a_row_from_being_overfitted():
    random = np.random.default_rng(0)
    x, test = random.normal(size=(40, 3)).repeat(5, axis=0), random.normal(size=(200, 3))
    y = x[:, 0] + random.normal(0, 0.5, 40).repeat(5)
    apart, together = (
        np.mean((IWGPR().fit(x, y, groups=groups).predict(test) - test[:, 0]) ** 2)
        for groups in (None, np.arange(200) // 5)
    )
    assert together < 0.5 * apart


def test_scikit_learn_can_clone_and_cross_validate_it():
    selection = pytest.importorskip("sklearn.model_selection")
    folds = selection.KFold(3, shuffle=True, random_state=0)
    search = selection.GridSearchCV(IWGPR(), {"rank": [1, 16]}, cv=folds).fit(X, Y)
    assert search.best_params_ == {"rank": 16} and search.best_score_ > 0.99


@pytest.mark.filterwarnings("ignore:Estimator IWGPR does not inherit")
def test_it_passes_scikit_learn_s_checks():
    pytest.importorskip("sklearn", "1.6")
    from sklearn.utils.estimator_checks import check_estimator

    check_estimator(IWGPR())


def test_a_pipeline_scales_the_target_too_or_is_refused():
    sklearn = pytest.importorskip("sklearn", "1.6")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y, target = shifted(0, 60)  # unscaled, this target still overlaps the scaled source
    with pytest.raises(ValueError, match="transforms X but not X_target"):
        make_pipeline(StandardScaler(), IWGPR()).fit(x, y, iwgpr__X_target=target)
    alone = IWGPR().fit(x, y, target)
    plain = make_pipeline("passthrough", IWGPR()).fit(x, y, iwgpr__X_target=target)
    with sklearn.config_context(enable_metadata_routing=True):
        scaling = make_pipeline(StandardScaler(), IWGPR(), transform_input=["X_target"])
        scaling.fit(x, y, X_target=target)
    for pipeline in (plain, scaling):
        assert np.allclose(pipeline[-1].weights_, alone.weights_) and alone.weights_.std() > 1
        assert np.allclose(pipeline.predict(target), alone.predict(target), atol=1e-4)


def test_swapped_columns_are_an_error():
    table = pd.DataFrame({"speed": X[:, 0], "gap": Y})
    swapped, model = table[["gap", "speed"]], IWGPR().fit(table, Y)
    assert list(model.feature_names_in_) == ["speed", "gap"]
    assert np.array_equal(model.predict(table), model.predict(table.to_numpy()))
    for attempt in (
        lambda: model.predict(swapped),
        lambda: IWGPR().fit(table, Y, swapped),
        lambda: IWGPR().fit(table, table, table, swapped),
    ):
        with pytest.raises(ValueError, match=r"has the columns \['gap', 'speed'\]"):
            attempt()


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda: IWGPR().predict(X), "not fitted"),
        (lambda: IWGPR().fit(Y, Y), "reshape"),
        (lambda: IWGPR().fit(X, Y[1:]), "X has 20 rows"),
        (lambda: IWGPR().fit(X[:0], Y[:0]), "X is empty"),
        (lambda: IWGPR().fit(X[:1], Y[:1]), "at least two"),
        (lambda: IWGPR().fit(X, np.where(Y == 1, np.nan, Y)), "y holds NaN.* row 19"),
        (lambda: IWGPR().fit([["a"]], [1]), "X must be an array of real numbers"),
        (lambda: IWGPR().fit(X * 1j, Y), "Complex"),
        (lambda: IWGPR().fit(X, Y, np.c_[X, X]), "X_target has 2 features"),
        (lambda: IWGPR().fit(X, Y, X, np.c_[Y, Y]), "y_target has shape"),
        (lambda: IWGPR().fit(X, Y, y_target=Y), "need X_target"),
        (lambda: IWGPR().fit(X, Y, groups=[1, 2]), "groups must have shape"),
        (lambda: IWGPR().fit(X, Y).predict(np.c_[X, X]), "X has 2 features"),
        (lambda: IWGPR(noises=[0]).fit(X, Y), "above 0"),
        (lambda: IWGPR(flattenings=[2]).fit(X, Y), "from 0 to 1"),
        (lambda: IWGPR(rank=10**6).fit(X, Y), "rank must be"),
        (lambda: IWGPR().set_params(width=1), "no parameter width"),
    ],
)
def test_bad_input_is_named(attempt, named):
    with pytest.raises(ValueError, match=named):
        attempt()
