"""One importer for each kind of estimator. Importing a module here registers its importers."""

from hedgerow_trainer.converting.sources import committees, linear, pipelines, trees  # noqa: F401
from hedgerow_trainer.converting.sources.dispatch import as_estimator, learner_of

__all__ = ["as_estimator", "learner_of"]
