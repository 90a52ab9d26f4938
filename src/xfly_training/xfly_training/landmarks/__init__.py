"""The first stage on a site: learn what each of its landmarks looks like. See docs/open.md."""
