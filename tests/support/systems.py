import sys

NOT_UTF8 = b"_" if sys.platform == "darwin" else b"\xb3"
"""A byte for a file's name. The file system of macOS takes only UTF-8."""
