"""Every method as a scikit-learn estimator. Its options are those of its two bases."""

from hedgerow_trainer.estimators.base import Classifier, Regressor
from hedgerow_trainer.methods.adaboost import AdaBoost, Hedge, RealAdaBoost
from hedgerow_trainer.methods.bagging import Bagging, Forest
from hedgerow_trainer.methods.cascading import Cascading
from hedgerow_trainer.methods.linear import HalfSpace, Logistic
from hedgerow_trainer.methods.majority import ConfidenceBoosting, MajorityOfThree
from hedgerow_trainer.methods.pools import Pretrained as Pretrained
from hedgerow_trainer.methods.pools import Rule as Rule
from hedgerow_trainer.methods.stacking import Stacking
from hedgerow_trainer.methods.trees import DecisionTree, ObliqueTree, Stump
from hedgerow_trainer.methods.voting import Voting


class RandomForestClassifier(Classifier, Forest): ...


class RandomForestRegressor(Regressor, Forest): ...


class BaggingClassifier(Classifier, Bagging): ...


class BaggingRegressor(Regressor, Bagging): ...


class AdaBoostClassifier(Classifier, AdaBoost): ...


class AdaBoostRegressor(Regressor, AdaBoost): ...


class RealAdaBoostClassifier(Classifier, RealAdaBoost): ...


class HedgeClassifier(Classifier, Hedge): ...


class MajorityOfThreeClassifier(Classifier, MajorityOfThree): ...


class ConfidenceBoostingClassifier(Classifier, ConfidenceBoosting): ...


class StackingClassifier(Classifier, Stacking): ...


class StackingRegressor(Regressor, Stacking): ...


class VotingClassifier(Classifier, Voting): ...


class VotingRegressor(Regressor, Voting): ...


class CascadeClassifier(Classifier, Cascading): ...


class DecisionTreeClassifier(Classifier, DecisionTree): ...


class DecisionTreeRegressor(Regressor, DecisionTree): ...


class StumpClassifier(Classifier, Stump): ...


class StumpRegressor(Regressor, Stump): ...


class ObliqueTreeClassifier(Classifier, ObliqueTree): ...


class ObliqueTreeRegressor(Regressor, ObliqueTree): ...


class HalfSpaceClassifier(Classifier, HalfSpace): ...


class HalfSpaceRegressor(Regressor, HalfSpace): ...


class LogisticClassifier(Classifier, Logistic): ...
