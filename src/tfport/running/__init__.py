"""Runs a model on people's own files, and says what it found."""
