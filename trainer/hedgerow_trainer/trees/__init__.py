"""The one tree grower, on which every method builds.

Its splits are exact: no choice of bins can hide a threshold. `kernels.search` tells how.
"""

from hedgerow_trainer.trees.grower import Grown, Growth, grow
from hedgerow_trainer.trees.ranks import Ranks

__all__ = ["Grown", "Growth", "Ranks", "grow"]
