"""Endpoint products that watch Windows, Linux and macOS, each under names of its own."""
