"""Every method as a scikit-learn estimator. Its options are those of its two bases."""

from hedgerow_trainer.estimators.base import Classifier, Regressor
from hedgerow_trainer.methods.adaboost import AdaBoost, Hedge, RealAdaBoost
from hedgerow_trainer.methods.bagging import Bagging, Forest
from hedgerow_trainer.methods.cascading import Cascading
from hedgerow_trainer.methods.linear import HalfSpace, Logistic
from hedgerow_trainer.methods.majority import ConfidenceBoosting, MajorityOfThree
from hedgerow_trainer.methods.method import options
from hedgerow_trainer.methods.pools import Pretrained, Rule
from hedgerow_trainer.methods.stacking import Stacking
from hedgerow_trainer.methods.trees import DecisionTree, ObliqueTree, Stump
from hedgerow_trainer.methods.voting import Voting

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CascadeClassifier",
    "ConfidenceBoostingClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "HalfSpaceClassifier",
    "HalfSpaceRegressor",
    "HedgeClassifier",
    "LogisticClassifier",
    "MajorityOfThreeClassifier",
    "ObliqueTreeClassifier",
    "ObliqueTreeRegressor",
    "Pretrained",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RealAdaBoostClassifier",
    "Rule",
    "StackingClassifier",
    "StackingRegressor",
    "StumpClassifier",
    "StumpRegressor",
    "VotingClassifier",
    "VotingRegressor",
]


@options
class RandomForestClassifier(Classifier, Forest):
    __doc__ = Forest.__doc__


@options
class RandomForestRegressor(Regressor, Forest):
    __doc__ = Forest.__doc__


@options
class BaggingClassifier(Classifier, Bagging):
    __doc__ = Bagging.__doc__


@options
class BaggingRegressor(Regressor, Bagging):
    __doc__ = Bagging.__doc__


@options
class AdaBoostClassifier(Classifier, AdaBoost):
    __doc__ = AdaBoost.__doc__


@options
class AdaBoostRegressor(Regressor, AdaBoost):
    __doc__ = AdaBoost.__doc__


@options
class RealAdaBoostClassifier(Classifier, RealAdaBoost):
    __doc__ = RealAdaBoost.__doc__


@options
class HedgeClassifier(Classifier, Hedge):
    __doc__ = Hedge.__doc__


@options
class MajorityOfThreeClassifier(Classifier, MajorityOfThree):
    __doc__ = MajorityOfThree.__doc__


@options
class ConfidenceBoostingClassifier(Classifier, ConfidenceBoosting):
    __doc__ = ConfidenceBoosting.__doc__


@options
class StackingClassifier(Classifier, Stacking):
    __doc__ = Stacking.__doc__


@options
class StackingRegressor(Regressor, Stacking):
    __doc__ = Stacking.__doc__


@options
class VotingClassifier(Classifier, Voting):
    __doc__ = Voting.__doc__


@options
class VotingRegressor(Regressor, Voting):
    __doc__ = Voting.__doc__


@options
class CascadeClassifier(Classifier, Cascading):
    __doc__ = Cascading.__doc__


@options
class DecisionTreeClassifier(Classifier, DecisionTree):
    __doc__ = DecisionTree.__doc__


@options
class DecisionTreeRegressor(Regressor, DecisionTree):
    __doc__ = DecisionTree.__doc__


@options
class StumpClassifier(Classifier, Stump):
    __doc__ = Stump.__doc__


@options
class StumpRegressor(Regressor, Stump):
    __doc__ = Stump.__doc__


@options
class ObliqueTreeClassifier(Classifier, ObliqueTree):
    __doc__ = ObliqueTree.__doc__


@options
class ObliqueTreeRegressor(Regressor, ObliqueTree):
    __doc__ = ObliqueTree.__doc__


@options
class HalfSpaceClassifier(Classifier, HalfSpace):
    __doc__ = HalfSpace.__doc__


@options
class HalfSpaceRegressor(Regressor, HalfSpace):
    __doc__ = HalfSpace.__doc__


@options
class LogisticClassifier(Classifier, Logistic):
    __doc__ = Logistic.__doc__
