"""The webhook that Alertmanager posts to. Like a chat edge, it only stores what arrives; workers do the rest."""
