"""The jobs that the command line, the service and the Python API share."""
