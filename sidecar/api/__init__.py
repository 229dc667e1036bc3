"""The Python API. Its public names are those of `sidecar` itself."""
