"""One module a provider or format: fetch, then parse to one canonical form."""
