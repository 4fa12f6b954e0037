"""The jobs that move requests and plans along, and the processes that run them."""
