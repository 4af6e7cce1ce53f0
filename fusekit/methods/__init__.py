"""One file a classical method, one folder a learned one."""
