"""The git work of publishing a change: pushing its branch and merging into it."""
