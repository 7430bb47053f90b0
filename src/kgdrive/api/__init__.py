"""What each command does, as a function. `kgdrive/__init__.py` exports these."""
