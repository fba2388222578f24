"""Tables as people really save them, read into typed columns.

`files` turns a file into a `Sheet` of cells, and `columns` turns cells into numbers, times or
categories. `training` finds each column's kind; `scoring` takes it from a model's schema.
"""
