"""The web console: pages made on the server, with no scripts and no outside assets. `app.create_app` joins them."""
