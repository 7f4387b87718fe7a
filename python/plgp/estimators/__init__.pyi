from .classifier import PLGPClassifier as PLGPClassifier
from .regressor import PLGPRegressor as PLGPRegressor
