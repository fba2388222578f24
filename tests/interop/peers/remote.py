"""The far end of `tests.interop.callers.Peer`: pickled calls come in, and their results go out."""

import pickle
import sys
from contextlib import redirect_stdout


def serve(**functions):
    calls, results = sys.stdin.buffer, sys.stdout.buffer
    with redirect_stdout(sys.stderr):
        while calls.peek():
            name, arguments = pickle.load(calls)
            try:
                result = functions[name](**arguments), None
            except Exception as error:
                result = None, f"{type(error).__name__}: {error}"
            pickle.dump(result, results)
            results.flush()
