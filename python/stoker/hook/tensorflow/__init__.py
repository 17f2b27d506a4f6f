"""TensorFlow's adapter."""
