"""What the chat edges have in common. Like them, it imports only `core`."""
