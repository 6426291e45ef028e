"""The digest: a dated page of what is new since the last one."""
