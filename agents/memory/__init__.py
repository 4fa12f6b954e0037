"""What outlasts a request: a thread's inbox, a channel's notes and past incidents. None of it loads LangChain."""
