"""From what any sandbox recorded to what its sample did. A reader fills a `run.Run` for `assembly`."""
