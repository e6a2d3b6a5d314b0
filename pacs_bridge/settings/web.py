"""The console's port."""

from pacs_bridge.settings.listeners import Listener, Port


class WebSettings(Listener):
    port: Port = 8080
