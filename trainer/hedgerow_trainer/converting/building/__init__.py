"""What every importer feeds: learners over an estimator's inputs, rewritten to read raw rows."""
