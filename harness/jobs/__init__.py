"""The jobs behind the commands: the Python API."""
