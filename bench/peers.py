"""The models that plgp is compared with, each on one thread."""

from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from pyoperon.sklearn import SymbolicRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

OPERON = {
    "population_size": 500,
    "optimizer": "lm",
    "max_time": 10,
    "generations": 10**6,
    "max_evaluations": 10**12,
    "n_threads": 1,
    "random_state": 0,
}


def standardised(regressor):
    pipeline = make_pipeline(StandardScaler(), regressor)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def boosting(classifies):
    kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    return kind(random_state=0)


def catboost(classifies, texts=()):
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    return kind(thread_count=1, cat_features=list(texts), verbose=0, allow_writing_files=False)


def linear(classifies, texts):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(min_frequency=5, handle_unknown="ignore")
    if classifies:
        model = LogisticRegressionCV(
            Cs=[0.01, 0.1, 1, 10], cv=3, max_iter=300, scoring="neg_log_loss"
        )
    else:
        model = RidgeCV([10.0**power for power in range(-1, 5)])
    return make_pipeline(make_column_transformer((levels, texts), remainder=numbers), model)


def for_mixed_table(name, classifies, X):
    """Return a peer with its default settings, and the table in the form that it needs."""
    texts = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    if name == "lightgbm":  # which refuses some column names
        typed = X.astype(dict.fromkeys(texts, "category")).set_axis(range(X.shape[1]), axis=1)
        return (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=1, verbose=-1), typed
    X = X.fillna(dict.fromkeys(texts, "missing")).astype(dict.fromkeys(texts, object))
    if name == "ebm":  # with all its bags, or thousands of levels, it takes many minutes
        kind = ExplainableBoostingClassifier if classifies else ExplainableBoostingRegressor
        return kind(outer_bags=2, n_jobs=1), X.drop(
            columns=[c for c in texts if X[c].nunique() > 1000]
        )
    return {"catboost": catboost, "linear": linear}[name](classifies, texts), X


def tree_nodes(model):
    return sum(len(tree.nodes) for trees in model._predictors for tree in trees)


def network(classifies):
    if classifies:
        return make_pipeline(StandardScaler(), MLPClassifier((64,), max_iter=500, random_state=0))
    return standardised(MLPRegressor(hidden_layer_sizes=(64,), max_iter=500, random_state=0))


def operon_for_tables():
    return standardised(
        SymbolicRegressor(
            allowed_symbols="add,sub,mul,aq,exp,log,sin,tanh,constant,variable",
            max_length=50,
            max_depth=20,
            optimizer_iterations=5,
            local_search_probability=0.1,
            **OPERON,
        )
    )
