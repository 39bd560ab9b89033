"""Projects and their changes: the record, and which tasks belong to one."""
