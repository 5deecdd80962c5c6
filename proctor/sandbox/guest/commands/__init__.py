"""Languages that are compiled and run by commands. Only ever inside a container."""
