"""Understanding a message: exact commands first, then the supervisor and its specialists."""
