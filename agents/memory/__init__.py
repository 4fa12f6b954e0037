"""What a channel remembers across its threads. None of it loads LangChain."""
