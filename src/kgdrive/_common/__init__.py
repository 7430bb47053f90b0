"""Small helpers that several packages share: errors, limits, files, Arrow columns, dates, threads and progress bars.

Nothing here imports from the rest of kgdrive. Read `errors.py` first, since every package raises its `KgdriveError`.
"""
