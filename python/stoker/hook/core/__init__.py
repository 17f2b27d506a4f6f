"""What every framework's adapter needs. Nothing here imports a framework."""
