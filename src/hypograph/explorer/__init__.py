"""Serves and bundles the page. Its TypeScript source is in `web/`."""
