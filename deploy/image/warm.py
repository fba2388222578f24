"""Fill the image's caches as it is built, since a container cannot write to them.

Random models of every kind reach every kernel. Importing the server leaves bytecode for the part
of the standard library that it uses, which the official Python images ship without.
"""

from importlib import import_module
from itertools import product

import generate

from hedgerow.engine.predictor import Predictor
from hedgerow_server.apis import json_pieces, structure

for module in "hedgerow_cli.commands.serve", "hedgerow_server.processes.worker":
    import_module(module)

for classes, exotic, members in product((0, 2, 3), (False, True), (1, 20)):
    for kind in generate.kinds_for(classes):
        Predictor(generate.model(kind, classes, members=members, exotic=exotic)).warm()

structure.warm()
json_pieces.warm()
