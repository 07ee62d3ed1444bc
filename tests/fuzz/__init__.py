"""Random TensorFlow graphs, compared with their converted files. See `python -m fuzz --help`."""
