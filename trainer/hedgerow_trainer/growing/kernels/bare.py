from hedgerow.engine.jit import kernel


def bare_kernel(function):
    compiled = kernel(function)
    compiled.targetoptions["_nrt"] = False
    return compiled
