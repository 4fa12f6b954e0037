"""`make chaos`: real processes under random faults, judged by the API server's audit log and the chat transcripts."""
