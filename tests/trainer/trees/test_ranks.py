import numpy as np
import pytest
from scipy.stats import rankdata

from hedgerow_trainer.trees import Ranks
from tests.trainer.trees.tables import random_table


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_ranks_count_the_distinct_values_from_one(dtype, order):
    table = random_table(0, 5000, 2, features=30)
    x = np.array(table.x, dtype, order=order)
    x.flags.writeable = False
    ranks = Ranks.of(x, table.schema.features)
    expected = np.nan_to_num(rankdata(x, "dense", axis=0, nan_policy="omit"))
    assert (ranks.flat[: x.size].reshape(x.shape) == expected).all()
    assert ranks.x is x
