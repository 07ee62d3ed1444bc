"""Converts TensorFlow models without TensorFlow."""
