"""Selection as classification: the experiment of Cunha, Soares and de Carvalho (2016), section 4.2.

Its eleven learners are untuned, as they were there. Each takes standardised training points, their labels,
one new point and a seed, and gives a label.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cf4cf_cli.metalevel.features import Standardiser
from cf4cf_cli.metalevel.knowledge import Knowledge

THRESHOLDS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
MIN_DATASETS = 5

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, int], int]

MAJORITY = "majority"
_FOREST_TREES = 100
_NEIGHBOURS = 5


class HeldOutPredictions(NamedTuple):
    """What was learnt without one dataset, and predicted for it."""

    features: np.ndarray  # thresholds × features: which ones feature selection kept
    algorithms: np.ndarray  # targets × learners × thresholds


def winners(utilities: np.ndarray) -> np.ndarray:
    """Datasets × algorithms: which have the best score. There may be several."""
    return utilities == np.fmax.reduce(utilities, axis=1, keepdims=True)


def class_labels(won: np.ndarray) -> np.ndarray:
    """Each dataset's best algorithm; of several, the one that wins most often on these datasets."""
    return np.argmax(won * won.sum(axis=0), axis=1)


def select_uncorrelated(correlations: np.ndarray, threshold: float) -> np.ndarray:
    """Correlation feature selection: a mask under which no two features correlate above `threshold`.

    Of the most correlated pair, it drops the one that correlates more with the rest, and goes on.
    """
    strengths = np.abs(correlations).round(9)
    np.fill_diagonal(strengths, 0)
    kept = np.ones(len(strengths), bool)
    while strengths.max(initial=0) > threshold:
        first, second = np.unravel_index(strengths.argmax(), strengths.shape)
        dropped = first if strengths[first].sum() > strengths[second].sum() + 1e-9 else second
        kept[dropped] = False
        strengths[dropped] = strengths[:, dropped] = 0
    return kept


def predict_held_out(
    metafeatures: np.ndarray, targets: Sequence[np.ndarray], row: int, seed: int
) -> HeldOutPredictions:
    """Scales, selects and learns without dataset `row`. Each target is the `winners` of one metric."""
    from sklearn import config_context

    others = np.arange(len(metafeatures)) != row
    standardise = Standardiser.fit(metafeatures[others])
    points = standardise(metafeatures)
    correlations = points[others].T @ points[others] / others.sum()
    features = np.zeros((len(THRESHOLDS), metafeatures.shape[1]), bool)
    algorithms = np.empty((len(targets), len(LEARNERS), len(THRESHOLDS)), int)
    done: dict[tuple[bytes, bytes], list[int]] = {}  # metrics often agree, and so do thresholds
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for column, threshold in enumerate(THRESHOLDS):
            kept = select_uncorrelated(correlations, threshold)
            features[column, standardise.columns] = kept
            for target, won in enumerate(targets):
                labels = class_labels(won[others])
                key = (kept.tobytes(), labels.tobytes())
                if key not in done:
                    done[key] = _classify(points[others][:, kept], labels, points[[row]][:, kept], seed)
                algorithms[target, :, column] = done[key]
    return HeldOutPredictions(features, algorithms)


def _classify(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> list[int]:
    if not points.size or len(set(labels)) == 1:
        return [LEARNERS[MAJORITY](points, labels, new, seed)] * len(LEARNERS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of collinear features and lone examples, which are the rule here
        return [learner(points, labels, new, seed) for learner in LEARNERS.values()]


def accuracies(study: Knowledge, predicted: np.ndarray) -> np.ndarray:
    """Learners × thresholds, from datasets × learners × thresholds labels. Any of tied winners is right."""
    return winners(study.utilities)[np.arange(len(study))[:, None, None], predicted].mean(axis=0)


def best_learners(accuracy: np.ndarray) -> np.ndarray:
    """The paper's rule: mean accuracy over the thresholds, less its deviation, beats the majority vote."""
    baseline = accuracy[list(LEARNERS).index(MAJORITY)].mean()
    return accuracy.mean(axis=1) - accuracy.std(axis=1, ddof=1) > baseline + 1e-9


def _majority(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> int:
    return int(np.bincount(labels).argmax())


def _tree(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int, **params: Any) -> int:
    from sklearn.tree import DecisionTreeClassifier

    return int(DecisionTreeClassifier(random_state=seed, **params).fit(points, labels).predict(new)[0])


def _knn(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> int:
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(min(_NEIGHBOURS, len(points)), algorithm="kd_tree")
    return int(model.fit(points, labels).predict(new)[0])


def _lda(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> int:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if len(np.unique(np.column_stack([labels, points]), axis=0)) == len(set(labels)):
        return _majority(points, labels, new, seed)  # no variance within any class, so nothing to scale by
    return int(LinearDiscriminantAnalysis().fit(points, labels).predict(new)[0])


def _naive_bayes(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> int:
    from sklearn.naive_bayes import GaussianNB

    return int(GaussianNB().fit(points, labels).predict(new)[0])


def _svm(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int, kernel: str) -> int:
    from sklearn.svm import SVC

    return int(SVC(kernel=kernel, gamma="auto", random_state=seed).fit(points, labels).predict(new)[0])


def _random_forest(points: np.ndarray, labels: np.ndarray, new: np.ndarray, seed: int) -> int:
    from sklearn.tree import DecisionTreeRegressor

    # RandomForestClassifier would spend most of the experiment's time on checks and clones. On one-hot
    # labels, the squared error is the Gini impurity, and regression trees skip the checks of labels.
    classes = np.unique(labels)
    one_hot = (labels[:, None] == classes).astype(float)
    points, new = points.astype(np.float32), np.ascontiguousarray(new, np.float32)
    state = np.random.RandomState(seed)
    tree = DecisionTreeRegressor(max_features="sqrt", random_state=state)
    votes = np.zeros(len(classes))
    for rows in state.randint(len(points), size=(_FOREST_TREES, len(points))):
        votes += tree.fit(points[rows], one_hot[rows], check_input=False).tree_.predict(new).ravel()
    return int(classes[votes.argmax()])


# scikit-learn's trees are all CART. docs/selectors.md says how these three differ from the paper's.
LEARNERS: dict[str, Learner] = {
    "shallow-tree": partial(_tree, min_samples_split=20, min_samples_leaf=7),  # for ctree
    "entropy-tree": partial(_tree, criterion="entropy", min_samples_leaf=2),  # for C4.5
    "pruned-tree": partial(_tree, criterion="entropy", min_samples_leaf=2, ccp_alpha=0.1),  # for C5.0
    "knn": _knn,
    "lda": _lda,
    "naive-bayes": _naive_bayes,
    "svm-linear": partial(_svm, kernel="linear"),
    "svm-polynomial": partial(_svm, kernel="poly"),
    "svm-radial": partial(_svm, kernel="rbf"),
    "random-forest": _random_forest,
    MAJORITY: _majority,
}
