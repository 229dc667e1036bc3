"""The command line. Modules import heavy libraries inside their command, to keep start-up short."""
