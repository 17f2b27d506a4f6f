"""JAX's adapter."""
