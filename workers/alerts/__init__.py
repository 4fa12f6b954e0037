"""Alerts: `clues` and `locating` find what one is about, `quoted` answers under another app's, `threads` posts ours."""
