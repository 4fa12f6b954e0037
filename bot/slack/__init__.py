"""The Slack edge: events become requests, and replies become Block Kit. `edge.slack_edge` runs it."""
