"""What a value means: the one place where a feature's rules are applied.

Training, files, Python and every wire all read through `readers`.
"""
