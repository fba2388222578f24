"""Other libraries' fitted models as Hedgerow's, with the same answers.

`sources` reads each library's estimators, `building` turns what they hold into learners over raw
columns, and `verifying` compares the result with the source.
"""

from hedgerow_trainer.converting.conversion import convert, feature_names
from hedgerow_trainer.converting.files import load_source

__all__ = ["convert", "feature_names", "load_source"]
