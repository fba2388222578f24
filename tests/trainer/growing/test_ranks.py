import numpy as np
import pytest
from scipy.stats import rankdata

from hedgerow.errors import InputError
from hedgerow.model import Feature
from hedgerow_trainer.growing import Ranks
from tests.trainer.growing.tables import random_table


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


def test_an_infinite_value_is_refused_by_name():
    with pytest.raises(InputError, match='"b" holds an infinite'):
        Ranks.of(np.array([[0, -np.inf]]), [Feature("a"), Feature("b")])
