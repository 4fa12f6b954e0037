"""What the chat edges and the workers share: settings, identity, requests, replies, records and redaction."""
