"""The functions that a mapping may call: a part of the GREL and IDLab libraries, and any that the user registers.

Read `table` first, which lists them all. `text`, `lists`, `numbers`, `dates` and `lookup` hold their kernels, each of
which works on whole Arrow columns. `own` adds a user's functions, and `calls` checks a mapping's calls.
"""
