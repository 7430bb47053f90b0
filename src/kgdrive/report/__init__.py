"""Turns the results of kgdrive's functions into terminal text, HTML reports and figures.

A result such as a `Backtest` or an `Explanation` goes in. Most have a module here with a `describe_...` function, which
returns the text that the command prints, and a `page` function, which returns the HTML report. Nothing here trains or
scores a model. Read `page.py` first, for the blocks that reports are made of, and then `backtest.py` as an example.
"""
