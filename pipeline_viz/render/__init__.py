"""Results as figures, tables and HTML. This layer draws and never measures."""
