"""One function for each TensorFlow op, by family. The registry loads them on demand."""
