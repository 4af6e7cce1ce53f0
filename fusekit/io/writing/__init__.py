"""The only code that writes, replaces or removes files. `rule.py` decides what may be replaced."""
